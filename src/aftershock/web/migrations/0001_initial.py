# ruff: noqa: RUF012
import uuid

import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import aftershock.web.models.projects
import aftershock.web.models.texts


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                    ),
                ),
                (
                    "is_admin",
                    models.BooleanField(default=False, verbose_name="system administrator"),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="may sign in")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Analysis",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("base", models.CharField(max_length=64)),
                ("head", models.CharField(db_index=True, max_length=64)),
                ("subject", models.CharField(blank=True, max_length=200)),
                ("trigger", models.CharField(blank=True, max_length=200)),
                ("pull_number", models.PositiveIntegerField(null=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("revision", models.CharField(blank=True, max_length=16)),
                ("last_pin", models.BigIntegerField(default=0)),
                ("affected", models.PositiveIntegerField(default=0)),
                ("runs_all_tests", models.BooleanField(default=False)),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_connected", models.BooleanField(default=True)),
                ("branch", models.CharField(blank=True, max_length=250)),
                (
                    "refresh_minutes",
                    models.PositiveIntegerField(
                        choices=[
                            (15, "Every 15 minutes"),
                            (60, "Every hour"),
                            (360, "Every 6 hours"),
                            (1440, "Every day"),
                            (0, "Only by hand"),
                        ],
                        default=60,
                        verbose_name="refresh",
                    ),
                ),
                ("refresh_asked", models.DateTimeField(null=True)),
                (
                    "scans_tickets",
                    models.BooleanField(
                        default=True, verbose_name="scan commits for tickets on each refresh"
                    ),
                ),
                (
                    "counts_result_tickets",
                    models.BooleanField(
                        default=False, verbose_name="also count tickets added to test results"
                    ),
                ),
                (
                    "scan_days",
                    models.PositiveIntegerField(
                        default=90,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to look back",
                    ),
                ),
                (
                    "scan_commits",
                    models.PositiveIntegerField(
                        default=300,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="most commits to read",
                    ),
                ),
                (
                    "marker_scan",
                    models.JSONField(
                        default=dict, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                (
                    "ticket_scan",
                    models.JSONField(
                        default=dict, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                ("ticket_import", models.JSONField(default=dict)),
                (
                    "stale_check",
                    models.JSONField(
                        default=dict, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                (
                    "named_tickets",
                    models.JSONField(
                        default=list, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("analyze", "Analysis"),
                            ("import", "Import"),
                            ("refresh", "Refresh"),
                            ("scan-recent", "Scan of recent commits"),
                            ("scan-all", "Scan of the full history"),
                            ("check-pins", "Check for stale pins"),
                            ("remove-stale", "Removal of stale pins"),
                            ("event", "Webhook event"),
                            ("comment", "Comment"),
                            ("tickets", "Import of tickets"),
                        ],
                        max_length=20,
                    ),
                ),
                ("subject", models.CharField(blank=True, db_index=True, max_length=50)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("interruptions", models.PositiveIntegerField(default=0)),
                ("leased_until", models.DateTimeField(null=True)),
                ("due", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("progress", models.JSONField(default=dict)),
                (
                    "result",
                    models.JSONField(
                        default=dict, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("finished", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="KeyCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("description", models.CharField(blank=True, max_length=500)),
                (
                    "impact_enabled",
                    models.BooleanField(default=True, verbose_name="enable impact analysis"),
                ),
                (
                    "threshold",
                    models.PositiveSmallIntegerField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                    ),
                ),
                ("ai_url", models.CharField(blank=True, max_length=500, verbose_name="endpoint")),
                ("ai_model", models.CharField(blank=True, max_length=200, verbose_name="model")),
                ("sealed_ai_key", models.TextField(blank=True)),
                (
                    "ai_context",
                    models.PositiveIntegerField(
                        default=16000,
                        validators=[
                            django.core.validators.MinValueValidator(2048),
                            django.core.validators.MaxValueValidator(10000000),
                        ],
                        verbose_name="context, in tokens",
                    ),
                ),
                (
                    "ai_candidates",
                    models.PositiveIntegerField(
                        default=150,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="most cases to ask about",
                    ),
                ),
                (
                    "revision",
                    models.CharField(
                        default=aftershock.web.models.projects.new_revision, max_length=16
                    ),
                ),
                (
                    "cases_revision",
                    models.CharField(
                        default=aftershock.web.models.projects.new_revision, max_length=16
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Repository",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(blank=True, max_length=20)),
                ("url", models.CharField(max_length=1000, verbose_name="address")),
                ("api_url", models.CharField(blank=True, max_length=1000)),
                ("user", models.CharField(blank=True, max_length=200)),
                ("sealed_token", models.TextField(blank=True)),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "is_shared",
                    models.BooleanField(
                        default=False, verbose_name="any project's administrators may connect it"
                    ),
                ),
                ("refreshed", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("account", models.CharField(db_index=True, max_length=64)),
                ("address", models.CharField(db_index=True, max_length=64)),
                ("created", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Ranking",
            fields=[
                (
                    "analysis",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="web.analysis",
                    ),
                ),
                ("uncovered", models.JSONField(encoder=aftershock.web.models.texts.StorableJson)),
                ("paths", models.JSONField(encoder=aftershock.web.models.texts.StorableJson)),
                ("document", models.JSONField(encoder=aftershock.web.models.texts.StorableJson)),
                ("weakest_count", models.PositiveIntegerField(default=0)),
                ("packed_weakest", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.TextField()),
                ("key", models.CharField(max_length=200)),
                ("alias", models.CharField(blank=True, max_length=200)),
                ("archived", models.BooleanField(default=False)),
                ("automated", models.BooleanField(default=False)),
                ("folder", models.CharField(blank=True, max_length=500)),
                ("seconds", models.FloatField(null=True)),
                ("version", models.PositiveIntegerField(default=1)),
                ("title", models.TextField()),
                ("words", models.TextField()),
                ("description", models.TextField(blank=True)),
                (
                    "steps",
                    models.JSONField(
                        default=list, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                ("links", models.ManyToManyField(to="web.case")),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cases",
                        to="web.project",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="analysis",
            name="connection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="analyses",
                to="web.connection",
            ),
        ),
        migrations.AddField(
            model_name="analysis",
            name="job",
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, to="web.job"),
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("file", "Whole file"),
                            ("lines", "Lines"),
                            ("symbol", "Symbol"),
                            ("glob", "Glob pattern"),
                        ],
                        max_length=10,
                    ),
                ),
                ("path", models.TextField()),
                ("start", models.PositiveIntegerField(null=True)),
                ("end", models.PositiveIntegerField(null=True)),
                ("symbol", models.TextField(blank=True)),
                ("commit", models.CharField(blank=True, max_length=64)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("manual", "Manual"),
                            ("ai", "AI"),
                            ("annotation", "Annotation"),
                            ("map-file", "Map file"),
                            ("ticket", "Ticket"),
                        ],
                        max_length=10,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("origin", models.TextField(blank=True)),
                ("stale", models.CharField(blank=True, max_length=200)),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="web.case",
                    ),
                ),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pins",
                        to="web.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tracker",
            fields=[
                ("kind", models.CharField(blank=True, max_length=20)),
                ("url", models.CharField(max_length=1000, verbose_name="address")),
                ("api_url", models.CharField(blank=True, max_length=1000)),
                ("user", models.CharField(blank=True, max_length=200)),
                ("sealed_token", models.TextField(blank=True)),
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="web.project",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="job",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="web.project"
            ),
        ),
        migrations.AddField(
            model_name="connection",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="connections",
                to="web.project",
            ),
        ),
        migrations.AddField(
            model_name="analysis",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="analyses",
                to="web.project",
            ),
        ),
        migrations.CreateModel(
            name="RemovedPin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removed_pins",
                        to="web.connection",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="connection",
            name="repository",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="connections",
                to="web.repository",
            ),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300)),
                ("note", models.TextField(blank=True)),
                ("is_closed", models.BooleanField(default=False)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("counts", models.JSONField(default=dict)),
                ("analyses", models.ManyToManyField(related_name="runs", to="web.analysis")),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="web.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="reports",
                        to="web.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("hand", "Added by hand"),
                            ("analysis", "From an analysis"),
                            ("report", "From a report"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("blocked", "Blocked"),
                            ("skipped", "Skipped"),
                            ("untested", "Untested"),
                        ],
                        default="untested",
                        max_length=10,
                    ),
                ),
                (
                    "reasons",
                    models.JSONField(
                        default=list, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="web.case",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="web.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=500)),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="web.case",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="web.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=500)),
                ("title", models.CharField(blank=True, max_length=1000)),
                ("state", models.CharField(blank=True, max_length=100)),
                (
                    "url",
                    models.CharField(
                        blank=True, max_length=2000, verbose_name="link to the tracker"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tickets",
                        to="web.project",
                    ),
                ),
            ],
            options={
                "ordering": ("key",),
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("blocked", "Blocked"),
                            ("skipped", "Skipped"),
                            ("untested", "Untested"),
                        ],
                        max_length=10,
                    ),
                ),
                ("comment", models.TextField(blank=True)),
                ("seconds", models.FloatField(null=True)),
                (
                    "steps",
                    models.JSONField(
                        default=list, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="web.entry",
                    ),
                ),
                (
                    "recorded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("tickets", models.ManyToManyField(related_name="results", to="web.ticket")),
            ],
        ),
        migrations.CreateModel(
            name="Requirement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=500)),
                ("description", models.TextField(blank=True)),
                ("cases", models.ManyToManyField(related_name="requirements", to="web.case")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="requirements",
                        to="web.project",
                    ),
                ),
                ("tickets", models.ManyToManyField(related_name="requirements", to="web.ticket")),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="tickets",
            field=models.ManyToManyField(related_name="cases", to="web.ticket"),
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("columns", models.JSONField(default=dict)),
                (
                    "preview",
                    models.JSONField(
                        default=dict, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                ("content", models.BinaryField()),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="web.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="web.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "scheme",
                    models.CharField(
                        choices=[
                            ("github", "Secret"),
                            ("gitlab-token", "Secret token"),
                            ("gitlab-signature", "Signing token"),
                            ("bitbucket", "Secret"),
                            ("basic", "Basic authentication password"),
                            ("gitea", "Secret"),
                        ],
                        max_length=20,
                    ),
                ),
                ("sealed_secret", models.TextField(blank=True)),
                ("base_branch", models.CharField(blank=True, max_length=250)),
                (
                    "on_pulls",
                    models.BooleanField(
                        default=True, verbose_name="a pull request is opened or gets new commits"
                    ),
                ),
                (
                    "on_base_pushes",
                    models.BooleanField(default=True, verbose_name="the base branch is pushed to"),
                ),
                (
                    "on_other_pushes",
                    models.BooleanField(
                        default=False, verbose_name="any other branch is pushed to"
                    ),
                ),
                (
                    "min_score",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="minimum score",
                    ),
                ),
                (
                    "comments",
                    models.BooleanField(
                        default=False, verbose_name="comment the result on the pull request"
                    ),
                ),
                (
                    "connection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhook",
                        to="web.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("summary", models.TextField()),
                (
                    "facts",
                    models.JSONField(
                        default=dict, encoder=aftershock.web.models.texts.StorableJson
                    ),
                ),
                ("pull_number", models.PositiveIntegerField(null=True)),
                ("site", models.TextField(blank=True)),
                ("received", models.DateTimeField()),
                ("times", models.PositiveIntegerField(default=0)),
                ("is_refused", models.BooleanField(default=False)),
                ("remark", models.TextField(blank=True)),
                ("topic", models.TextField(blank=True)),
                ("run_name", models.CharField(blank=True, max_length=300)),
                ("run_note", models.TextField(blank=True)),
                ("is_composed", models.BooleanField(default=False)),
                (
                    "analysis",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="web.analysis",
                    ),
                ),
                (
                    "comment_job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="web.job",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, to="web.job"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="web.run",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="web.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Baseline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("lane", models.CharField(max_length=80)),
                ("tests", models.PositiveIntegerField()),
                ("size", models.PositiveIntegerField()),
                ("uploaded", models.DateTimeField(auto_now=True)),
                ("content", models.BinaryField()),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="baselines",
                        to="web.connection",
                    ),
                ),
            ],
            options={
                "unique_together": {("connection", "lane")},
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Viewer"), (2, "Editor"), (3, "Administrator")]
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="web.project",
                    ),
                ),
            ],
            options={
                "unique_together": {("project", "user")},
            },
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "running"), models.Q(("subject", ""), _negated=True)),
                fields=("subject",),
                name="one_running_job_a_subject",
            ),
        ),
        migrations.AlterUniqueTogether(
            name="removedpin",
            unique_together={("connection", "key")},
        ),
        migrations.AlterUniqueTogether(
            name="connection",
            unique_together={("project", "repository")},
        ),
        migrations.AlterUniqueTogether(
            name="entry",
            unique_together={("run", "case")},
        ),
        migrations.AddIndex(
            model_name="tag",
            index=models.Index(
                fields=["project", "name", "case"], name="web_tag_project_e859c8_idx"
            ),
        ),
        migrations.AlterUniqueTogether(
            name="tag",
            unique_together={("case", "name")},
        ),
        migrations.AlterUniqueTogether(
            name="ticket",
            unique_together={("project", "key")},
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=["project", "archived", "folder", "id"], name="web_case_project_ec8b44_idx"
            ),
        ),
        migrations.AlterUniqueTogether(
            name="case",
            unique_together={("project", "key")},
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                fields=["webhook", "received"], name="web_deliver_webhook_e56612_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                fields=["webhook", "pull_number"], name="web_deliver_webhook_173d59_idx"
            ),
        ),
        migrations.AlterUniqueTogether(
            name="delivery",
            unique_together={("webhook", "key")},
        ),
    ]
