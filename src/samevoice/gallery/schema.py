"""The tables of a gallery, the same in SQLite and PostgreSQL. Every later release must read them.

`speakers` and `recordings` are the truth. `representations` and `voiceprints` are derived from them, and
are filed under the fingerprint of the model that made them: a model never sees another's, and a row that
is missing is made again from the speech.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

FORMAT = 1

metadata = MetaData()

# One row. Every format keeps this table and its `format` column.
header = Table(
    "samevoice_gallery",
    metadata,
    Column("format", Integer, nullable=False),
    Column("model", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("residue", Boolean, nullable=False),  # rows were deleted since the files were last rewritten
)
# Asks for no column by name, since a newer format may have others.
READ_HEADER = f"SELECT * FROM {header}"

speakers = Table(
    "samevoice_speakers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),  # the gallery's, when a recording was last added
)


def _owner() -> Column[str]:
    return Column("speaker", Text, ForeignKey(speakers.c.name, ondelete="CASCADE"), primary_key=True)


recordings = Table(
    "samevoice_recordings",
    metadata,
    _owner(),
    Column("digest", Text, primary_key=True),
    Column("language", Text),
    Column("seconds", Double, nullable=False),
    Column("speech", LargeBinary, nullable=False),  # last, so that SQLite reads the others without it
)

representations = Table(
    "samevoice_representations",
    metadata,
    _owner(),
    Column("fingerprint", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

voiceprints = Table(
    "samevoice_voiceprints",
    metadata,
    _owner(),
    Column("fingerprint", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
