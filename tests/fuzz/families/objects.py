"""Containers, instances, closures and generators, changed by statements that may raise in nested `try`s and loops."""

HELPERS = """\
class Account:
    def __init__(self, total):
        self.total, self.history = total, [total]

    def pay(self, amount):
        self.history.append(amount)
        if amount % 5 == 0:
            raise ValueError("refused")
        self.total += amount
        return self.total % 7

def halves(x):
    while x > 0:
        yield 12 // (x - 3)
        x //= 2
"""
# What only some programs use, as it takes longer to compile.
MORE_HELPERS = """\
class Savings(Account):
    def pay(self, amount):
        self.total += 10 // (amount - 4)
        return self.total % 5

    def __enter__(self):
        self.history.append(1)

    def __exit__(self, kind, error, traceback):
        self.history.append(2 if kind is None else 3)
        return kind is ZeroDivisionError

def descend(table, k):
    return table[k] if k < 4 else descend(table, k // 2) + 1

def payer(account, extra):
    return lambda amount: account.pay(amount + extra)
"""
MORE_START = ("payers, source, savings = [payer(other, 1)], halves(40), Savings(3)",)
MORE_NUMBERS = ("descend(table, {})", "payers[{} % 3]({})", "next(source, {})", "tuple(stack)[{} % 3]")
MORE_STATEMENTS = ("account = Savings({})", "payers.append(payer(account, {}))", "source = halves({})")
MORE_STATEMENTS += ("with savings: t += {}", "payers[-1] = lambda k: k + t % 3", "first, *stack = stack")
CAUGHT = ("KeyError", "IndexError", "LookupError", "(ValueError, ZeroDivisionError)", "Exception")


def number(d, depth=2):
    """A Python int, which may raise."""
    if not depth or d.chance(0.3):
        return d.pick("x", "x", "i % 9", "t % 11", "3", "len(table)", "len(seen)", "account.total % 6")
    forms = ("table[{}]", "table.get({}, {})", "table.pop({})", "table.setdefault({}, {})", "stack[{} % 4]")
    forms += ("stack.pop()", "account.pay({})", "sum(halves({}))", "{} // {}", "({} + {}) % 13", "int({} in seen)")
    forms += ("int(work[{}])", "len(str({}) * 2)", "len([k for k in table if k > {}])")
    forms += MORE_NUMBERS * (MORE_HELPERS in d.helpers)
    return "(" + d.pick(*forms).format(*(f"({number(d, depth - 1)})" for _ in range(2))) + ")"


def attempt(d, depth, caught):
    with d.block("try"):
        statements(d, depth - 1)
    with d.block(f"except {caught}"):
        d.emit(f"t += {d.random.randint(1, 99)}")
        if caught != "Exception" and d.chance(0.4):
            d.emit(d.pick("raise", "continue", "raise KeyError(x)"))
    for clause in ("else", "finally"):
        if caught != "Exception" and d.chance(0.3):
            with d.block(clause):
                statements(d, 0)


def statements(d, depth):
    forms = ("table[{}] = {}", "table[{}] += {} % 3", "del table[{}]", "seen.add({})", "seen.remove({})", "t += {}")
    forms += ("stack.append({})", "work[{}] = {}", "work = work[::-1] + {} % 2", "account = Account({})")
    forms += ("account, other = other, account", "for j in range({} % 9): work[j] += 1")
    forms += MORE_STATEMENTS * (MORE_HELPERS in d.helpers)
    for _ in d.times(1, 3):
        if depth and d.chance(0.3):
            attempt(d, depth, d.pick(*CAUGHT))
        else:
            with d.guard(d.chance(0.3) and f"{number(d, 1)} % 2"):
                d.emit(d.pick(*forms).format(number(d, 1), number(d)))


def write(d):
    d.helpers.append(HELPERS)
    d.sizes = [(n, 1) for n in (1, 2, 7, 40, 600)]
    private = d.chance(0.4)
    start = ("table, seen, stack, t = {1: 2, 3: 4}, {3}, [5], 0", "account, other = Account(1), Account(2)")
    start += ("work = np.zeros(6, np.int64)",)
    if d.chance(0.4):
        d.helpers.append(MORE_HELPERS)
        start += MORE_START
    results = ["t", "account.total", "sum(other.history)", "sum(stack)", "sum(seen)", "int(work @ np.arange(6))"]
    results.append("sum([p * (k + 3 * v) for p, (k, v) in enumerate(table.items())])")
    d.emit(*(["out = np.zeros((n, 7), np.int64)"] if private else start))
    with d.loop("i", "n", 0.7 * private):
        d.emit(*start * private, f"x = int({d.array('np.int64', low=0, high=12)}[i])")
        for _ in d.times(1, 2):
            attempt(d, 2, "Exception")
        if private:
            d.emit(f"out[i] = {', '.join(results)}")
    d.exact += ["out"] if private else results
