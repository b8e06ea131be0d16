"""The tables of a gallery, the same in SQLite and PostgreSQL. Every later release must read them.

`speakers`, `recordings` and `catalogue` are the truth. `representations` and `voiceprints` are derived from
them, and are filed under the fingerprint of the model that made them: a model never sees another's, and a
row that is missing is made again from the speech.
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
    UniqueConstraint,
)

FORMAT = 2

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
    Column("last_id", BigInteger, nullable=False, server_default="0"),  # so that no id is given twice
)
# Asks for no column by name, since a newer format may have others.
READ_HEADER = f"SELECT * FROM {header}"

speakers = Table(
    "samevoice_speakers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),  # the gallery's, when their recordings last changed
)


def _owner(*, primary_key: bool = True) -> Column[str]:
    owner = ForeignKey(speakers.c.name, ondelete="CASCADE")
    return Column("speaker", Text, owner, primary_key=primary_key, nullable=False)


recordings = Table(
    "samevoice_recordings",
    metadata,
    _owner(),
    Column("digest", Text, primary_key=True),
    Column("language", Text),
    Column("seconds", Double, nullable=False),
    Column("speech", LargeBinary, nullable=False),  # last, so that SQLite reads the others without it
)

# One row for each of `recordings`. It stands apart so that adding it to format 1 rewrites no speech.
catalogue = Table(
    "samevoice_catalogue",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    _owner(primary_key=False),
    Column("digest", Text, nullable=False, index=True),
    Column("source", Text, index=True),  # this and the next are null for a recording from format 1
    Column("added", BigInteger),  # Unix time
    Column("label", Text),
    Column("checksum", BigInteger, nullable=False),  # also covers the recording's language and seconds
    UniqueConstraint("speaker", "digest"),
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
