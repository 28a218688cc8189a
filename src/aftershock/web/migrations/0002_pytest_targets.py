from django.db import migrations, models

from aftershock.web.models.texts import StorableJson


class Migration(migrations.Migration):
    dependencies = (("web", "0001_initial"),)

    operations = (
        migrations.AddField(
            model_name="ranking",
            name="pytest_targets",
            field=models.JSONField(encoder=StorableJson, null=True),
        ),
    )
