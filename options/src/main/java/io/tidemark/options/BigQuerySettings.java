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

  public static boolean isDataset(String location) {
    return Locations.scheme(location).equals("bigquery");
  }

  /** Returns null if the output is not a dataset. */
  public static @Nullable BigQuerySettings from(
      BigQueryOptions options, @Nullable LayoutOptions layout) {
    String output = OptionText.required("output", options.getOutput(), "/data/lake");
    List<PartitionBy> partitionBy = PartitionBy.parseList(layout);
    List<NamePattern> clusterBy =
        NamePattern.parseList("clusterBy", layout == null ? null : layout.getClusterBy());
    if (!isDataset(output)) {
      if (!clusterBy.isEmpty()) {
        throw new BadOptionException(
            "--clusterBy applies only to --output=bigquery:PROJECT.DATASET.");
      } else if (!partitionBy.isEmpty() && !Locations.scheme(output).equals("iceberg")) {
        throw new BadOptionException(
            "--partitionBy applies only to Iceberg and BigQuery, and not to a folder.");
      }
      return null;
    }
    if (partitionBy.stream().anyMatch(each -> !each.unit().isOfTime())) {
      throw new BadOptionException(
          "--partitionBy: BigQuery takes hour, day, month or year. identity and bucket(N) are for"
              + " Iceberg.");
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
