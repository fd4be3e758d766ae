"""The wording and layouts of the synthetic prostatectomy reports."""

import textwrap
from dataclasses import dataclass
from random import Random

BANNER = "SYNTHETIC REPORT - NOT A REAL PATIENT"
SITES = ("apex", "left posterior", "right posterior", "bladder neck", "anterior", "left lateral")

SCORES = (
    "Gleason score {a}+{b}={total}",
    "Gleason grade {a} + {b} (total {total} of 10)",
    "Combined Gleason score {total} ({a}+{b})",
    "Gleason primary pattern {a}, secondary pattern {b}, sum {total}",
    "Gleason patterns:\n    Primary: {a}\n    Secondary: {b}\n    Total: {total}",
)
HARD_SCORES = {
    "multiple_sources": (
        "Left nodule ({small} mm): Gleason {x}+{y}. Right nodule ({large} mm): Gleason {a}+{b}",
        "Two foci. The smaller is Gleason {x}+{y}; the index tumour is Gleason {a}+{b}",
    ),
    "not_reported": (
        "Gleason grading is deferred to an addendum",
        "No Gleason score is assigned, owing to the effect of hormone treatment",
    ),
    "boundary": (
        "Gleason total {total}; most of the tumour consists of {architecture}",
        "The Gleason sum is {total}, with {architecture} predominating",
    ),
}
ARCHITECTURE = {
    "3": "separate, well-formed glands",
    "4": "fused and cribriform glands",
    "5": "solid sheets and single cells",
}
MARGINS = {
    "negative": (
        "Surgical margins are free of tumour",
        "Margins: negative for carcinoma",
        "No carcinoma is seen at any inked margin",
        "Resection margins: uninvolved (R0)",
    ),
    "positive": (
        "Carcinoma extends to the inked margin ({site}, {small} mm)",
        "Margins: positive, {site}",
        "Tumour is present at the surgical margin, {site}",
        "Resection margins: involved by carcinoma (R1), {site}",
    ),
    "multiple_sources negative": (
        "Margin of the gland is involved at the apex; the re-excised final margin is benign",
    ),
    "multiple_sources positive": (
        "Margins of the gland are free; the separate bladder neck margin contains carcinoma",
    ),
    "boundary negative": (
        "Carcinoma comes within one cell of the margin; only benign glands touch the ink",
    ),
    "boundary positive": ("Cauterised glands at the {site} margin stain as the tumour does",),
    "not_reported": ("Margins cannot be assessed in this fragmented specimen", ""),
}
VESICLES = {
    "negative": (
        "Seminal vesicles are free of tumour",
        "Seminal vesicle invasion: not identified",
        "Both seminal vesicles are benign",
        "No invasion of the seminal vesicles",
    ),
    "positive": (
        "Carcinoma invades the {side} seminal vesicle",
        "Seminal vesicle invasion: present, {side}",
        "Both seminal vesicles are infiltrated by tumour",
        "Seminal vesicles: involved ({side}), stage pT3b",
    ),
    "multiple_sources negative": (
        "Left seminal vesicle: atypical cells, benign on stains. Right seminal vesicle: benign",
    ),
    "multiple_sources positive": (
        "Attached seminal vesicle: free of tumour. Separately sent seminal vesicle: carcinoma",
    ),
    "boundary negative": ("Tumour surrounds the seminal vesicle but spares its muscular wall",),
    "boundary positive": ("A few malignant glands lie in smooth muscle at the seminal junction",),
    "not_reported": ("Seminal vesicles were not received", ""),
}
HISTORIES = (
    "{age}-year-old man with a PSA of {psa} ng/mL.",
    "Raised PSA ({psa}). Needle biopsy showed adenocarcinoma in {cores} of 12 cores.",
    "Age {age}. Palpable nodule, {side} lobe. Bone scan without metastases.",
    "Outside biopsy: Gleason {earlier}. Referred for robot-assisted surgery.",
)
OTHER_FINDINGS = (
    "Perineural invasion is present",
    "Lymphovascular invasion is not identified",
    "High-grade prostatic intraepithelial neoplasia is also seen",
    "The remaining gland shows nodular hyperplasia",
    "Tumour occupies about {percent}% of the gland",
    "Pelvic lymph nodes: {cores} examined, none with metastasis",
)
GROSS = (
    "The specimen arrives in formalin and is a prostate weighing {grams} g.",
    "It measures {size} cm from side to side, and its surface is tan and slightly shaggy.",
    "The right half is inked blue and the left half black.",
    "Slicing from apex to base at 4 mm shows rubbery, nodular tissue around a patent urethra.",
    "A firm yellow area of {large} mm lies in the {side} peripheral zone.",
    "Each vas deferens is about {size} cm long and unremarkable on cut section.",
    "Fatty tissue from the pelvis yields {cores} soft nodes, all embedded whole.",
    "Representative sections are submitted in {large} cassettes; the rest is kept in fixative.",
)


@dataclass(frozen=True)
class Finding:
    truth: tuple[str, ...]
    rival: tuple[str, ...]  # what a contradicting or lesser part of the report says
    kind: str


def write_report(rng: Random, score: Finding, margin: Finding, vesicle: Finding) -> str:
    details = {
        "age": rng.randint(46, 79),
        "psa": round(rng.uniform(2.5, 32), 1),
        "cores": rng.randint(2, 11),
        "percent": rng.randrange(5, 70, 5),
        "grams": rng.randint(24, 88),
        "size": round(rng.uniform(2.8, 5.9), 1),
        "small": rng.randint(2, 6),
        "large": rng.randint(12, 28),
        "side": rng.choice(("left", "right")),
        "site": rng.choice(SITES),
        "earlier": rng.choice(("3+3", "3+4", "4+3")),
    }
    stated = [
        _score(rng, score),
        _status(rng, margin, MARGINS),
        _status(rng, vesicle, VESICLES),
        *([wording] for wording in rng.sample(OTHER_FINDINGS, rng.randint(2, 4))),
    ]
    rng.shuffle(stated)
    diagnosis = ["Acinar adenocarcinoma of the prostate", *(first for first, *_ in stated if first)]
    repeated = [line for _, *others in stated for line in others]
    gross = [sentence for sentence in GROSS if rng.random() < 0.8]
    width, bullet = rng.choice((64, 72, 90)), rng.choice(("- ", "  * ", "{number}. ", ""))

    def listed(lines: list[str]) -> str:
        filled = [line.format(**details) for line in lines]
        if not bullet:
            return textwrap.fill(" ".join(". ".join(filled).split()) + ".", width)
        return "\n".join(bullet.format(number=n) + line for n, line in enumerate(filled, start=1))

    sections = [
        (rng.choice(("Clinical history", "Indication")), rng.choice(HISTORIES).format(**details)),
        (rng.choice(("Final diagnosis", "Diagnosis", "Microscopic findings")), listed(diagnosis)),
        ("Gross description", textwrap.fill(" ".join(gross).format(**details), width)),
    ]
    if rng.random() < 0.4:
        sections[1:] = sections[:0:-1]
    if repeated:
        sections.append((rng.choice(("Synoptic summary", "Checklist")), listed(repeated)))
    heading = rng.choice(("{capitals}:\n", "== {title} ==\n"))
    parts = [heading.format(title=title, capitals=title.upper()) + body for title, body in sections]
    return "\n\n".join([BANNER, *parts])


def _score(rng: Random, finding: Finding) -> list[str]:
    """The diagnosis's line, then the summary's if there is one."""
    (a, b), (x, y) = finding.truth, finding.rival

    def plain(first: str, second: str) -> str:
        return rng.choice(SCORES).format(a=first, b=second, total=int(first) + int(second))

    if finding.kind in HARD_SCORES:
        values = {"a": a, "b": b, "x": x, "y": y, "total": int(a) + int(b)}
        later = {"small": "{small}", "large": "{large}", "architecture": ARCHITECTURE[a]}
        return [rng.choice(HARD_SCORES[finding.kind]).format(**values, **later)]
    if finding.kind == "inconsistent":
        return rng.sample([plain(a, b), plain(x, y)], 2)
    return [plain(a, b) for _ in range(rng.choice((1, 1, 2)))]


def _status(rng: Random, finding: Finding, wordings: dict[str, tuple[str, ...]]) -> list[str]:
    """The diagnosis's line, then the summary's if there is one."""
    (truth,), (rival,) = finding.truth, finding.rival
    if hard := wordings.get(f"{finding.kind} {truth}") or wordings.get(finding.kind):
        return [rng.choice(hard)]
    if finding.kind == "inconsistent":
        return rng.sample([rng.choice(wordings[truth]), rng.choice(wordings[rival])], 2)
    return rng.sample(wordings[truth], rng.choice((1, 1, 2)))
