TAX_PERCENT = 20


def with_tax(price):
    return price + price * TAX_PERCENT // 100


def discounted(price, *, member):
    if member:
        return price - 10
    return price
