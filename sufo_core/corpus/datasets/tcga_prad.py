"""Prostatectomy reports of The Cancer Genome Atlas, with the contributing sites' labels."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pooch

from sufo_core.errors import SufoError


@dataclass(frozen=True)
class Source:
    url: str
    sha256: str


SOURCES = (
    Source(
        "https://raw.githubusercontent.com/grasool/tcga-path-report/"
        "1e9f14909160ece88471868d7f30e326802967a6/Reports/PROSTATE.csv",
        "61a380af565d6b5dc5a2936b6b727591458fbe93b8c2f7e8962abf21eb34db72",
    ),
    Source(
        "https://raw.githubusercontent.com/paulgeeleher/tcgaData/"
        "0e687963f59ae88b1dc8f13d7e281e92f92055c6/"
        "nationwidechildrens.org_clinical_patient_prad.txt",
        "b481b421c1f0d83cf30ac82a7e5ac8555a2075878cec60793a76035b72929168",
    ),
)
BARCODE_LENGTH = 12
MARGIN_FROM_RESIDUAL_TUMOR = {"R0": "negative", "R1": "positive", "R2": "positive"}
INVASION_FROM_STAGE = {"T3b": "positive"} | dict.fromkeys(["T2a", "T2b", "T2c", "T3a"], "negative")


def download(folder: Path) -> list[Path]:
    """The two source files. One that is in the folder, with the right checksum, is kept."""
    paths = []
    for source in SOURCES:
        name = source.url.rpartition("/")[2]
        try:
            paths.append(Path(pooch.retrieve(source.url, source.sha256, name, folder)))
        except ValueError:
            raise SufoError(f"{source.url} does not have the pinned checksum.") from None
        except OSError as error:
            raise SufoError(
                f"Cannot download {source.url} ({type(error).__name__}). You can fetch it "
                f"elsewhere, put it in {folder}, and run this again."
            ) from None
    return paths


def build_table(reports_file: Path, clinical_file: Path) -> pd.DataFrame:
    scans = pd.read_csv(reports_file, dtype=str, keep_default_na=False)
    texts = pd.DataFrame(
        {"report_id": scans["pdf_file_name_path"].str[:BARCODE_LENGTH], "text": scans["ocr_text"]}
    ).query("text != ''")
    longest = texts.loc[texts["text"].str.len().groupby(texts["report_id"]).idxmax()]

    forms = pd.read_csv(clinical_file, sep="\t", skiprows=[1, 2], dtype=str, keep_default_na=False)
    labels = pd.DataFrame(
        {
            "report_id": forms["bcr_patient_barcode"],
            "site": forms["tissue_source_site"],
            "primary_gleason": forms["gleason_pattern_primary"],
            "secondary_gleason": forms["gleason_pattern_secondary"],
            "margin_status": forms["residual_tumor"].map(MARGIN_FROM_RESIDUAL_TUMOR),
            "seminal_vesicle_invasion": forms["pathologic_T"].map(INVASION_FROM_STAGE),
        }
    )
    return labels.merge(longest, on="report_id").sort_values("report_id", ignore_index=True)
