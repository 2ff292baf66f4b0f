"""A table of a GeoPackage is its rows, its spatial index, and its entries in the file's catalogue."""

from ...sql import delete, quoted_name, quoted_text, select, update
from .pair import STAGED, TARGET, Pair

# The tables of the catalogue that have entries about a table (OGC GeoPackage 1.4, and GDAL's count of rows).
_CONTENTS, _GEOMETRY, _EXTENSIONS = "gpkg_contents", "gpkg_geometry_columns", "gpkg_extensions"
_COUNTS, _ALIASES, _REFERENCES = "gpkg_ogr_contents", "gpkg_data_columns", "gpkg_metadata_reference"
_METADATA, _CRS = "gpkg_metadata", "gpkg_spatial_ref_sys"
_OPTIONAL = (_EXTENSIONS, _GEOMETRY, _COUNTS, _ALIASES, "gpkg_data_column_constraints", _METADATA, _REFERENCES)
_INDEX_PARTS = ("node", "rowid", "parent")  # the tables in which SQLite keeps an R-tree
_FIRST_OWN_CRS = 100_000  # as GDAL numbers those that have no EPSG code


def drop_table(pair: Pair, table: str) -> None:
    """From the target. It may be a view."""
    for tree in _spatial_indexes(pair, table, TARGET):
        pair.query(f"DROP TABLE {TARGET}.{quoted_name(tree)}")
    is_named = f"name = {quoted_text(table)} COLLATE NOCASE AND type IN ('table', 'view')"
    for kind in pair.values("type", "sqlite_master", is_named):
        pair.query(f"DROP {kind} {TARGET}.{quoted_name(table)}")  # without the file's name, GDAL would do it itself
    if pair.has(_METADATA) and pair.has(_REFERENCES):
        own, shared = (select("md_file_id", _REFERENCES, f"({_about(table)}) IS {test} 1") for test in ("", "NOT"))
        pair.query(delete(_METADATA, f"id IN ({own} EXCEPT {shared})"))
    for listing in filter(pair.has, (_REFERENCES, _ALIASES, _COUNTS, _EXTENSIONS, _GEOMETRY, _CONTENTS)):
        pair.query(delete(listing, _about(table)))


def copy_table(pair: Pair, table: str) -> None:
    """From the staged file into the target, which has no table of its name."""
    _complete_catalogue(pair)
    its_indexes = f"type = 'index' AND tbl_name = {quoted_text(table)} AND sql IS NOT NULL"
    for index in pair.values("name", f"{STAGED}.sqlite_master", its_indexes):
        pair.query(f"DROP INDEX IF EXISTS {TARGET}.{quoted_name(index)}")  # an old table keeps it when it is renamed
    pair.create(table, "table", "index")
    pair.copy_whole(table)
    for tree in _spatial_indexes(pair, table, STAGED):
        pair.create(tree, "table")
        for part in _INDEX_PARTS:
            pair.query(delete(f"{tree}_{part}"))
            pair.copy_whole(f"{tree}_{part}")
    _copy_entries(pair, table, _adopt_crs(pair, table))
    pair.create(table, "trigger")  # last, or they would count and index the rows again, one by one


def _about(table: str) -> str:
    return f"table_name = {quoted_text(table)} COLLATE NOCASE"


def _spatial_indexes(pair: Pair, table: str, file: str) -> list[str]:
    columns = pair.values("column_name", f"{file}.{_GEOMETRY}", _about(table)) if pair.has(_GEOMETRY, file) else []
    return [tree for tree in (f"rtree_{table}_{column}" for column in columns) if pair.has(tree, file)]


def _complete_catalogue(pair: Pair) -> None:
    for listing in _OPTIONAL:
        if pair.has(listing, STAGED) and not pair.has(listing):
            pair.create(listing, "table")
            if pair.has(_EXTENSIONS, STAGED):
                pair.copy_rows(_EXTENSIONS, _about(listing))


def _adopt_crs(pair: Pair, table: str) -> dict[str, str]:
    """Each file numbers its CRSs itself. Gives the table's own the target's number, and returns it for the entries."""
    shapes = pair.query(select("column_name, srs_id", f"{STAGED}.{_GEOMETRY}", _about(table)))
    if not shapes:
        return {}
    ((column, staged_number),) = shapes
    number = _number_in_target(pair, staged_number)
    if number != staged_number:
        shape, four_bytes = quoted_name(column), number.to_bytes(4, "little", signed=True).hex()
        renumbered = f"substr({shape}, 1, 4) || x'{four_bytes}' || substr({shape}, 9)"  # in each shape's header
        pair.query(update(table, f"{shape} = CAST({renumbered} AS BLOB)"))
    return {"srs_id": str(number)}


def _number_in_target(pair: Pair, staged_number: int) -> int:
    """The CRS is added to the target if that does not have it."""
    same_code = (
        "upper(old.organization) = upper(new.organization) AND upper(new.organization) <> 'NONE' "
        "AND old.organization_coordsys_id = new.organization_coordsys_id"
    )
    same_text = "old.definition = new.definition AND old.srs_name = new.srs_name"
    both = f"{TARGET}.{_CRS} AS old, {STAGED}.{_CRS} AS new"
    if known := pair.values("old.srs_id", both, f"new.srs_id = {staged_number} AND (({same_code}) OR ({same_text}))"):
        return known[0]
    taken = pair.values("srs_id", _CRS)
    number = max(*taken, _FIRST_OWN_CRS - 1) + 1 if staged_number in taken else staged_number
    instead = {"srs_id": str(number)}
    if "definition_12_063" not in pair.columns(_CRS, STAGED):  # a second form of it, which some files must have
        instead["definition_12_063"] = "'undefined'"
    pair.copy_rows(_CRS, f"srs_id = {staged_number}", instead=instead)
    return number


def _copy_entries(pair: Pair, table: str, crs: dict[str, str]) -> None:
    about = _about(table)
    for listing in (_CONTENTS, _GEOMETRY):
        pair.copy_rows(listing, about, instead=crs)
    for listing in (_EXTENSIONS, _COUNTS, _ALIASES):
        if pair.has(listing, STAGED):
            pair.copy_rows(listing, about, if_free=True)  # older files allow an alias only once; the style has it too
    if pair.has(_REFERENCES, STAGED):
        for number in pair.values("DISTINCT md_file_id", f"{STAGED}.{_REFERENCES}", about):
            pair.copy_rows(_METADATA, f"id = {number}", instead={"id": "NULL"})
            newest = f"({select('max(id)', _METADATA)})"
            pair.copy_rows(_REFERENCES, f"{about} AND md_file_id = {number}", instead={"md_file_id": newest})
