from qgis.core import QgsProcessingParameterCrs, QgsProcessingParameterExpression

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    SHAPES,
    TABLE,
    advanced,
    choice,
    field,
    flag,
    helped,
    integer,
    layer_output,
    metres,
    number,
    number_output,
    source,
)


class SpaceTimeScan(Algorithm):
    title = "Space-time scan"
    keywords = "SaTScan, Kulldorff, cluster, scan statistic, permutation, Poisson, Bernoulli, outbreak"
    summary = """Where and when were there more incidents than chance would put together?

    The scan statistic of Kulldorff (1997, 2001) and Kulldorff and others (2005), as in SaTScan. It tries circles of
    every size round every place, in every run of periods, and its p-values allow for all that it tried.

    It scans the incidents' own points, or your areas or places, or grid cells of a size that you set. For this week's
    sprees with no choices to make, use Alerts."""

    def inputs(self) -> Inputs:
        own = {
            "AREAS": source(
                "AREAS",
                "Areas or places",
                "Polygons, points, or a table with coordinates. Without them, the incidents' own points are scanned.",
                TABLE,
            ),
            "CELL_SIZE": metres(
                "CELL_SIZE", "Grid cell size", "Scan grid cells of this size. Empty: points, unless they are too many."
            ),
        }
        cases = QgsProcessingParameterExpression("CASE_FILTER", "Bernoulli: cases", None, "INCIDENTS", optional=True)
        return [
            *blocks.incidents(date_optional=True),
            choice(
                "MODEL",
                "Model",
                "permutation: against each place's own past. poisson: against its population. bernoulli: cases "
                "against controls.",
                ("permutation", "poisson", "bernoulli"),
            ),
            choice(
                "TIME",
                "Time",
                "retrospective: clusters at any time. prospective: those that reach the last period. none: in "
                "space alone.",
                ("retrospective", "prospective", "none"),
            ),
            *blocks.period(),
            metres(
                "MAX_RADIUS",
                "Largest radius",
                "Empty: no limit, or chosen from the data where there are over 1,000 places.",
            ),
            integer("MAX_PERIODS", "Most periods", "How long a cluster may last. Empty: half of the periods.", None),
            *(own.get(parameter.name(), parameter) for parameter in blocks.areas()),
            *blocks.attributes(covariates=False),
            *advanced(
                number(
                    "MAX_SHARE", "Largest share", "Of the population at risk, that a circle may hold.", 0.5, 1e-6, 0.5
                ),
                field(
                    "STRATA",
                    "Adjust for",
                    "Fields such as age group and sex, or offence. For the Poisson model, the census table needs "
                    "columns of the same names.",
                    "INCIDENTS",
                    several=True,
                ),
                flag("WEEKDAYS", "Allow for each place's weekdays", "For the permutation model by day."),
                helped(cases, "Rows that match, such as \"weapon\" = 'firearm', are cases. The rest are controls."),
                field(
                    "CONTROL_FIELD",
                    "Bernoulli: count of controls",
                    "For a table with counts of both. The count field holds the cases.",
                    "INCIDENTS",
                ),
                helped(
                    QgsProcessingParameterCrs("CRS", "CRS of x and y columns", optional=True),
                    "For a table whose x and y are not degrees. Without it, distances are in their own units.",
                ),
            ),
            *blocks.simulations(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Clusters", "Each cluster, with its days, counts, statistic and p."),
            layer_output("MEMBERS", "Members of the clusters", "The points, places, areas or cells of each.", SHAPES),
            number_output("STATISTIC", "Log likelihood ratio of the first cluster"),
            number_output("P", "p of the first cluster"),
            number_output("CLUSTERS", "Clusters beyond chance"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.change.space_time_scan import space_time_scan
        from . import layers, read, report

        incidents, cases, settings = read.scan_inputs(run)
        scan = space_time_scan(cases, settings, run.progress)
        named = layers.NamedScan(incidents, scan, read.unknown_crs(run), read.sensitive_rows(run, incidents))
        return Result(
            lambda: report.findings(named),
            {"OUTPUT": lambda: layers.clusters(named), "MEMBERS": lambda: layers.members(named)},
            report.headline(scan),
        )
