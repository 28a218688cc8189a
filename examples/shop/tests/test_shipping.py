from shop.shipping import postage


def test_letter():
    assert postage(20) == 3


def test_parcel():
    assert postage(2000) == 7
