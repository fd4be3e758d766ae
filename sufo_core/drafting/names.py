"""What a column's name says that it holds, in any style: PAT_ID, patientId or Patient No."""

import re
from unicodedata import normalize

ID = {
    *("id", "ids", "identifier", "no", "nr", "num", "number", "nummer", "numero", "key", "sk"),
    *("uid", "uuid", "guid", "code", "barcode", "hash", "ref", "csn", "acc", "accession"),
}
REPORT = {"accession", "acc", "report", "note", "document", "doc", "specimen", "order", "befund"}
PATIENT = {
    *("patient", "patients", "pat", "pt", "pid", "ptid", "subject", "subj", "usubjid", "person"),
    *("participant", "individual", "member", "donor", "enrollee", "bene", "beneficiary"),
    *("mrn", "urn", "nhs", "chi", "nhi", "empi", "mpi", "ssn", "icn", "bsn", "cpr", "ipp", "nhc"),
    *("patienten", "paciente", "paziente", "pacjent", "pasient", "患者", "病历号", "住院号"),
}
# With a word for an id, these name the patient too: record_id, Hospital No.
RECORD = {"record", "rec", "chart", "hospital", "hosp", "unit", "ur", "study"}
QUALIFIER = {"medical", "med", "anon", "deid", "pseudo", "hashed", "unique", "durable", "de", "n"}
DEMOGRAPHIC = {
    *("age", "sex", "gender", "race", "ethnicity", "dob", "birth", "weight", "height", "bmi"),
    *("alter", "geschlecht", "edad", "sexo", "sexe"),
}
# Things with codes of their own, which many patients share.
SHARED = {
    *("date", "time", "year", "month", "day", "days", "zip", "zipcode", "postcode", "postal"),
    *("site", "centre", "center", "dept", "department", "ward", "clinic", "facility", "lab"),
    *("provider", "prov", "author", "user", "doctor", "physician", "pathologist", "surgeon"),
    *("icd", "cpt", "snomed", "loinc", "dx", "diagnosis", "morphology", "histology", "topography"),
    *("type", "class", "status", "stage", "grade", "score", "label", "count", "size", "batch"),
}
LINE = {"line", "lines", "linenum", "lineno", "zeile"}
SEQUENCE = {"seq", "sequence", "segment", "chunk", "part", "row", "page"}
BOOKKEEPING = re.compile(r"redcap .*|.* complete")  # of a name's key
KNOWN = ID | REPORT | PATIENT | RECORD | QUALIFIER | DEMOGRAPHIC | SHARED | LINE | {"name"}


def words(name: str) -> set[str]:
    plain = re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", name.replace("#", " no ")))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    return {part for word in re.findall(r"[^\W\d_]+", spaced.lower()) for part in _parts(word)}


def names_a_patient(name: str) -> bool:
    """And nothing of the patient's, such as an age or a visit."""
    own = words(name) - QUALIFIER
    is_record = bool(own & RECORD and own & ID)
    return (bool(own & PATIENT) or is_record) and own <= PATIENT | RECORD | ID - REPORT - {"csn"}


def _parts(word: str) -> tuple[str, ...]:
    """PATID is two words."""
    halves = ((word[:at], word[at:]) for at in range(2, len(word) - 1) if word not in KNOWN)
    return next((pair for pair in halves if KNOWN.issuperset(pair)), (word,))
