"""A job with pandas and NumPy, whose lines each hold a different amount at the peak."""
import numpy as np
import pandas as pd

ROWS = 2_000_000


def load():
    random = np.random.default_rng(1)
    prices = random.random((ROWS, 6))
    return pd.DataFrame(prices, columns=list("abcdef"), copy=False)


def enrich(table):
    return table[["a", "b", "c", "d"]].cumsum()


sales = load()
totals = enrich(sales)
doubled = pd.concat([sales.a, sales.b, sales.c], ignore_index=True)
history = np.ones((ROWS, 10))
print(len(sales), len(totals), len(doubled), len(history))
