from shop.prices import discounted, with_tax


def test_tax_is_added():
    assert with_tax(100) > 100


def test_members_pay_less():
    assert discounted(100, member=True) < 100


def test_guests_pay_in_full():
    assert discounted(100, member=False) == 100


def test_receipt_shows_the_total(receipt):
    assert receipt["total"] == 60
