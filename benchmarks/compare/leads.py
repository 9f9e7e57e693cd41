"""A table of `auto`'s lead over the best peer on each data set."""

from statistics import fmean

from benchmarks.reproduce.lab import table

AUTO = "`auto`"

# The data on which the constants of `auto`'s trees, n-grams and blend were chosen.
TUNED_ON = (
    "phoneme",
    "churn",
    "pendigits",
    "adult",
    "banking77.5000",
    "emotion",
    "sentiment",
    "sms_spam",
    "enron1",
    "enron2",
    "banking77.test",
    "mammography",
    "flights",
    "elec2",
    "payments",
)


def marked(name: str) -> str:
    return f"{name} †" if name in TUNED_ON else name


def lead(figures: dict[str, float]) -> float:
    """Of the first contender, over the best of the others."""
    own, *others = figures.values()
    return own - max(others)


def table_of_leads(title: str, results: dict[str, dict[str, float]]) -> str:
    """`results` are by data set and contender, with ours first."""
    if not results:
        return ""
    contenders = list(next(iter(results.values())))
    leads = {name: lead(figures) for name, figures in results.items()}
    rows = [
        [marked(name), *(f"{figure:.1f}" for figure in figures.values()), f"{leads[name]:+.1f}"]
        for name, figures in results.items()
    ]
    summary = {"Mean": fmean(leads.values())}
    if unmarked := [own for name, own in leads.items() if name not in TUNED_ON]:
        summary["Mean without †"] = fmean(unmarked)
    summary["Worst"] = min(leads.values())
    rows += [[f"**{name}**", *[""] * len(contenders), f"{x:+.2f}"] for name, x in summary.items()]
    return table([title, *contenders, "Lead"], rows)
