def postage(grams):
    return 3 if grams < 500 else 7
