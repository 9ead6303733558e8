"""The numeric functions, in plain Python. Every contender that takes a Python body gets these.

This module imports only `math`, since the start-up benchmark times its import.
"""

import math


def haversine(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    north = math.sin(math.radians(lat2 - lat1) / 2)
    east = math.sin(math.radians(lon2 - lon1) / 2)
    chord = north * north + math.cos(math.radians(lat1)) * math.cos(math.radians(lat2)) * east * east
    return 12742.0 * math.asin(math.sqrt(chord))


def bearing(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    start, end, east = math.radians(lat1), math.radians(lat2), math.radians(lon2 - lon1)
    north = math.cos(start) * math.sin(end) - math.sin(start) * math.cos(end) * math.cos(east)
    return math.degrees(math.atan2(math.sin(east) * math.cos(end), north))


def call_price(spot: float, strike: float, years: float, volatility: float) -> float:
    """Black-Scholes at 3% interest. SQL has no erf, so a logistic curve stands in for the normal one."""
    spread = volatility * math.sqrt(years)
    d = (math.log(spot / strike) + 0.03 * years) / spread + spread / 2
    present_strike = strike * math.exp(-0.03 * years)
    return spot / (1 + math.exp(-1.702 * d)) - present_strike / (1 + math.exp(-1.702 * (d - spread)))


def softplus(x: float) -> float:
    return math.log(1 + math.exp(x))


def path_loss(x: float, y: float, exponent: float) -> float:
    return math.pow(math.hypot(x, y), exponent)


def damped_wave(t: float, decay: float, frequency: float) -> float:
    return math.exp(-decay * t) * math.cos(frequency * t)


def fraud_score(amount: float, distance: float, hour: int, recent: int) -> int:
    score = 0
    if amount > 900:
        score += 40
    elif amount > 500:
        score += 15
    if hour < 6 or hour > 22:
        score += 25 if amount > 200 else 10
    if distance > 300 and recent > 5:
        score += 30
    elif recent > 8:
        score += 20
    return score


def order_total(cents: int, quantity: int, shipping: int, discount: int) -> int:
    return cents * quantity + shipping - discount
