package io.tidemark.options;

import static java.util.Objects.requireNonNullElse;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A dataset, and how jobs run on it. See {@link BigQueryOptions} and {@link LayoutOptions}.
 *
 * @param tempLocation where files are staged; null for this machine's temporary directory
 */
public record BigQuerySettings(
    String project,
    String dataset,
    String billingProject,
    @Nullable String location,
    @Nullable String endpoint,
    Priority priority,
    @Nullable Long maximumBytesBilled,
    Map<String, String> labels,
    List<PartitionBy> partitionBy,
    List<NamePattern> clusterBy,
    @Nullable String tempLocation)
    implements Serializable {
  private static final String PROJECT = "(?:[a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*";
  private static final Pattern DATASET =
      Pattern.compile("(?i:bigquery):(?://)?(" + PROJECT + ")[.:](\\w{1,1024})");
  private static final int MAX_LABELS = 60;

  /** Whether a query starts at once or waits for idle capacity. */
  public enum Priority {
    INTERACTIVE,
    BATCH
  }

  /** The span of a partition. */
  public enum Unit {
    HOUR,
    DAY,
    MONTH,
    YEAR
  }

  /** A candidate for the partitioning of a table. The column is null for ingestion time. */
  public record PartitionBy(@Nullable NamePattern column, Unit unit) implements Serializable {}

  public static boolean isDataset(String location) {
    return Locations.scheme(location).equals("bigquery");
  }

  /** Returns null if the output is not a dataset. */
  public static @Nullable BigQuerySettings from(
      BigQueryOptions options, @Nullable LayoutOptions layout) {
    String output = OptionText.required("output", options.getOutput(), "/data/lake");
    List<PartitionBy> partitionBy =
        OptionText.list("partitionBy", layout == null ? null : layout.getPartitionBy()).stream()
            .map(BigQuerySettings::partitionBy)
            .toList();
    List<NamePattern> clusterBy =
        NamePattern.parseList("clusterBy", layout == null ? null : layout.getClusterBy());
    if (!isDataset(output)) {
      if (!partitionBy.isEmpty() || !clusterBy.isEmpty()) {
        throw new BadOptionException(
            "--partitionBy and --clusterBy apply only to --output=bigquery:PROJECT.DATASET.");
      }
      return null;
    }
    Matcher name = DATASET.matcher(output);
    if (!name.matches()) {
      throw new BadOptionException(
          "--output=%s is not a dataset. Write bigquery:PROJECT.DATASET, with the project's id in lower case; each table gets its own name there."
              .formatted(output));
    }
    String billingProject =
        requireNonNullElse(OptionText.optional(options.getBillingProject()), name.group(1));
    if (!billingProject.matches(PROJECT)) {
      throw new BadOptionException(
          "--billingProject=%s is not a project's id.".formatted(billingProject));
    }
    return new BigQuerySettings(
        name.group(1),
        name.group(2),
        billingProject,
        OptionText.optional(options.getDatasetLocation()),
        OptionText.endpoint("bigQueryEndpoint", options.getBigQueryEndpoint()),
        OptionText.choiceOr("queryPriority", options.getQueryPriority(), Priority.INTERACTIVE),
        OptionText.bytes("maximumBytesBilled", options.getMaximumBytesBilled()),
        labels(options.getJobLabels()),
        partitionBy,
        clusterBy,
        OptionText.optional(options.getTempLocation()));
  }

  private static PartitionBy partitionBy(String item) {
    List<String> parts = OptionText.split("partitionBy", item, ":=");
    if (parts.size() > 2 || parts.contains("")) {
      throw new BadOptionException(
          "--partitionBy needs a column and perhaps a unit, such as created_at:month, but has: "
              + item);
    }
    return new PartitionBy(
        parts.get(0).equalsIgnoreCase("_PARTITIONTIME")
            ? null
            : NamePattern.parse("partitionBy", parts.get(0)),
        OptionText.choiceOr("partitionBy", parts.size() == 2 ? parts.get(1) : null, Unit.DAY));
  }

  private static Map<String, String> labels(@Nullable String text) {
    Map<String, String> labels = new TreeMap<>();
    for (NamePattern.Assignment label :
        NamePattern.parseAssignments("jobLabels", text, "team:data")) {
      if (!(label.name() + ":" + label.value()).matches("[a-z][a-z0-9_-]{0,62}:[a-z0-9_-]{0,63}")
          || labels.size() == MAX_LABELS) {
        throw new BadOptionException(
            "--jobLabels: BigQuery does not take %s:%s. Give at most %s labels of up to 63 lower-case letters, digits, _ and -, whose names start with a letter."
                .formatted(label.name(), label.value(), MAX_LABELS));
      }
      labels.put(label.name().text(), label.value());
    }
    return labels;
  }

  @Override
  public String toString() {
    return project + "." + dataset;
  }
}
