"""The named data sets, and fetching their files once."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from gpufair.core import InputError, unknown_name

_NEWMAN = "https://public.websites.umich.edu/~mejn/netdata"
_SNAP = "https://snap.stanford.edu/data"
_SOCIOPATTERNS = "https://sociopatterns.org/assets/data"
_SOCIOPATTERNS_SOURCE = (
    "https://raw.githubusercontent.com/SocioPatterns/sociopatterns.github.io/"
    "2056f9797d6f48b74c8c57d2738f5712125c135a/assets/data"
)


@dataclass(frozen=True)
class Download:
    """A published archive, and the one file in it that is read. A copy of either will do.

    `mirror` is a second address, for when the first fails.
    """

    url: str
    sha256: str
    unpacked: str
    unpacked_sha256: str
    mirror: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class NamedDataset:
    """Where a data set comes from.

    Attributes
    ----------
    truth, truth_column
        The truth is a second file, or node attributes. Several attributes are levels.
    people
        For a list of contacts, the attributes that the second file gives after each id.
    coarser_level
        The name of a level above the first of those attributes, and the pattern that finds it in that one's values.
    groups
        The attribute that is protected.
    """

    credit: str
    graph: Download | None = None
    truth: Download | None = None
    truth_column: str | tuple[str, ...] | None = None
    people: tuple[str, ...] = ()
    coarser_level: tuple[str, str] | None = None
    groups: str | None = None


class DatasetFiles(NamedTuple):
    """The graph in a form that `load` reads, a file with its truth, and a frame of node attributes by id."""

    graph: Any
    truth: Path | None = None
    people: Any = None


def _sociopatterns(name: str, sha256: str, unpacked_sha256: str | None = None) -> Download:
    addresses = f"{_SOCIOPATTERNS}/{name}", f"{_SOCIOPATTERNS_SOURCE}/{name}"
    return Download(addresses[0], sha256, name.removesuffix(".gz"), unpacked_sha256 or sha256, addresses[1])


DATASETS = {
    "karate": NamedDataset("W. Zachary (1977)", truth_column="club"),
    "football": NamedDataset(
        "M. Girvan and M. Newman (2002)",
        Download(
            f"{_NEWMAN}/football.zip",
            "147081ba047c919782896b26852f812e65880a9e52f69070069f950eea90c396",
            "football.gml",
            "48bc58e19bf674cc9064e60fe7128f0b95a908e684fed575178f1388ac34e949",
        ),
        truth_column="value",
    ),
    "polbooks": NamedDataset(
        "V. Krebs, with labels by M. Newman",
        Download(
            f"{_NEWMAN}/polbooks.zip",
            "b8e37351ae9ae8ee39f8b75ed52170d2435f290855605680c9b4f4c8b46b3c37",
            "polbooks.gml",
            "29e2439036fa4e13b478a9d4ceda78b5ab4d4d8252882a7f2b6036b028e34848",
        ),
        truth_column="value",
    ),
    "email-eu-core": NamedDataset(
        "SNAP: H. Yin, A. Benson, J. Leskovec and D. Gleich (2017)",
        Download(
            f"{_SNAP}/email-Eu-core.txt.gz",
            "4b47acdb80197b085fe63c819c357ae488131ee904ed93d1b219a68b0f9e245f",
            "email-Eu-core.txt",
            "23e0ca0bce21a053025e78f7e9691ac9210ae806a0689bd5edff3c3bac572d4c",
        ),
        Download(
            f"{_SNAP}/email-Eu-core-department-labels.txt.gz",
            "e5abe5b4581a480032a63adcf2576c161785f45692642c6ebb0b1276f0f33669",
            "email-Eu-core-department-labels.txt",
            "91a089f21ee35eb224066456fa5322c8ad57c0f07b2da7a58a3220c72b5d54b5",
        ),
    ),
    "high-school": NamedDataset(
        "SocioPatterns: R. Mastrandrea, J. Fournet and A. Barrat (2015), under CC BY-NC-SA",
        _sociopatterns(
            "HighSchool2013_proximity_net.csv.gz",
            "ecf4a90312c8d72057f72e936c366b470e63876da7db846300044795f045e2ea",
            "308989ec8db95ed01533e75de1bc11038d8519758b2002b9707fc6b70859b921",
        ),
        _sociopatterns(
            "HighSchool2013_metadata.txt", "b960986186214d2dede8496a6d5c270805d150b88a0b76419815f1b5ccca4dd8"
        ),
        truth_column=("stream", "class"),
        people=("class", "gender"),
        coarser_level=("stream", "(BIO|MP|PC|PSI)"),
        groups="gender",
    ),
    "primary-school": NamedDataset(
        "SocioPatterns: V. Gemmetto, A. Barrat and C. Cattuto (2014), under CC BY-NC-SA",
        _sociopatterns(
            "primaryschool.csv.gz",
            "5c93d9f5a61ad44b3c90fb5146d42345ae86dd44d77bc5da2461989d3d547fc9",
            "87aea59c5afa2b83cf330d47f237a52f4d80cb3c28547dfc4056d164e71e23e3",
        ),
        _sociopatterns(
            "primaryschool_metadata.txt", "92844d1206ba38825d6ca801563cfc5c0f1c993f3efd012012c21aceaeff4329"
        ),
        truth_column=("grade", "class"),
        people=("class", "gender"),
        coarser_level=("grade", r"(\d|Teachers)"),
        groups="gender",
    ),
    "workplace": NamedDataset(
        "SocioPatterns: M. Génois and A. Barrat (2018), under CC0",
        _sociopatterns(
            "workplace_InVS15_tij.dat.gz",
            "339eb090d506d750f38a2c1ac6aca76c00c55b462f9dea325933d8b7bc260871",
            "3af85e26029092f525986cb6570fae2627112a97f22c1bd1e9c5c33646f8ae44",
        ),
        _sociopatterns(
            "workplace_InVS15_metadata.txt", "e78d9f582975d28f1d151dbb77d7f4479de143d29c372c95c83941d41d0d8b45"
        ),
        truth_column="department",
        people=("department",),
    ),
}
DATASET_NAMES = tuple(DATASETS)


def dataset_name(source: object) -> str | None:
    """Return the data set that a source names. A `Path` is always a file; text that could be either is refused."""
    if not isinstance(source, str):
        return None
    if source.lower() not in DATASETS:
        if re.fullmatch(r"[\w-]{1,50}", source) and not Path(source).exists():
            raise InputError(f"There is no file {source}. {unknown_name('data set', source, DATASETS)}")
        return None
    if Path(source).is_file():
        raise InputError(
            f"{source} is both a file here and a named data set. Write ./{source} for the file, "
            "or rename it to use the data set."
        )
    return source.lower()


def open_dataset(name: str) -> DatasetFiles:
    """Return the files of a data set, downloading those that the cache lacks."""
    dataset = DATASETS[name]
    if dataset.graph is None:
        import networkx

        return DatasetFiles(networkx.karate_club_graph())
    wanted = [download for download in (dataset.graph, dataset.truth) if download]
    graph, *truth = (_cached(download) or _fetch(name, download, wanted) for download in wanted)
    return _read_contacts(dataset, graph, truth[0]) if dataset.people else DatasetFiles(graph, *truth)


def _read_contacts(dataset: NamedDataset, contacts_path: Path, people_path: Path) -> DatasetFiles:
    """Read SocioPatterns' rows of a time and two people, and its table of people. Neither has a header."""
    import pandas as pd

    contacts = pd.read_csv(contacts_path, sep=r"\s+", header=None, usecols=[1, 2]).set_axis(["i", "j"], axis=1)
    people = pd.read_csv(people_path, sep=r"\s+", names=["id", *dataset.people], index_col="id")
    if dataset.coarser_level is not None:
        level, pattern = dataset.coarser_level
        people[level] = people[dataset.people[0]].str.extract(pattern, expand=False)
    return DatasetFiles(contacts, people=people)


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("GPUFAIR_CACHE") or pooch.os_cache("gpufair")).expanduser()


def _cached(download: Download) -> Path | None:
    for name, sha256 in ((download.name, download.sha256), (download.unpacked, download.unpacked_sha256)):
        path = cache_folder() / name
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
            return path
    return None


def _fetch(name: str, download: Download, wanted: list[Download]) -> Path:
    import pooch

    folder = cache_folder()
    copies = [folder / file for file in (download.name, download.unpacked) if (folder / file).exists()]
    if copies:
        raise InputError(
            f"{copies[0]} is not the published file: its checksum differs. Delete it to download {name} again, "
            "or give its path to read it as it is."
        )
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=20)
    for address in filter(None, [download.url, download.mirror]):
        try:
            return Path(pooch.retrieve(address, download.sha256, download.name, folder, downloader=downloader))
        except ValueError:
            fault = "what arrived has the wrong checksum"
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            fault = f"the server answered {status}" if status else error.strerror or "the server cannot be reached"
    missing = " and ".join(other.url for other in wanted if not _cached(other))
    raise InputError(
        f"Cannot download {name}: {fault}. Put a copy of {missing}, packed or unpacked, in {folder}, "
        "or set GPUFAIR_CACHE to a folder that has one."
    )
