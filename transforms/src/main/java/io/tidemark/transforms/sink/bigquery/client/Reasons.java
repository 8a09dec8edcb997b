package io.tidemark.transforms.sink.bigquery.client;

import io.tidemark.transforms.fault.Failure;
import java.util.Set;
import java.util.regex.Pattern;

/** What BigQuery's error reasons mean. */
final class Reasons {
  private static final Set<String> TRANSIENT =
      Set.of(
          "backendError",
          "internalError",
          "rateLimitExceeded",
          "jobBackendError",
          "jobInternalError",
          "jobRateLimitExceeded");

  /** A transaction that met another has no reason of its own. */
  private static final Pattern MET_ANOTHER = Pattern.compile("(?i)due to concurrent update");

  private Reasons() {}

  static Failure explain(String reason, String message) {
    String advice =
        switch (reason) {
          case "accessDenied" ->
              " The account needs BigQuery Job User on the project, and BigQuery Data Editor on the"
                  + " dataset (Data Viewer to only read).";
          case "responseTooLarge" -> " Leave out some columns, or check it with profile.";
          case "bytesBilledLimitExceeded" -> " Raise --maximumBytesBilled.";
          case "notFound" ->
              message.contains("location")
                  ? " The dataset and a --tempLocation bucket must be in the same location."
                  : "";
          default -> "";
        };
    return new Failure(
        (TRANSIENT.contains(reason) || MET_ANOTHER.matcher(message).find())
            ? Failure.Kind.TRANSIENT
            : Failure.Kind.PERMANENT,
        "BigQuery: "
            + message.replaceAll("\\s*\\R\\s*", " ").replaceFirst("\\.$", "")
            + "."
            + advice);
  }
}
