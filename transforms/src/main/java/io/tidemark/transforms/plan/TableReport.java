package io.tidemark.transforms.plan;

import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.transforms.fault.Failure;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a run did to one table.
 *
 * @param message which rows were read and why, or the cause of a failure
 * @param rowsStored of the rows read, those that were new or changed
 * @param guardOnlyRows of the rows stored, those that a filter on stamps alone would have missed
 * @param bytes the size of the files that hold the rows stored
 */
public record TableReport(
    String source,
    String target,
    Status status,
    String message,
    long rowsRead,
    long rowsStored,
    long guardOnlyRows,
    long infinities,
    long invalidValues,
    long bytes,
    int ranges,
    double seconds,
    @Nullable String watermark,
    List<String> schemaChanges)
    implements Serializable {

  /** How it ended. Unless it is committed, data and watermark are as they were. */
  public enum Status {
    COMMITTED,
    FAILED,
    SKIPPED;

    @JsonValue
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public static TableReport failed(String source, String target, Failure failure) {
    Status status = failure.kind() == Failure.Kind.SKIPPED ? Status.SKIPPED : Status.FAILED;
    return new TableReport(
        source, target, status, failure.message(), 0, 0, 0, 0, 0, 0, 0, 0, null, List.of());
  }

  /** Returns this report once the files are written and their size is known. */
  public TableReport written(long fileBytes, double moreSeconds) {
    return new TableReport(
        source,
        target,
        status,
        message,
        rowsRead,
        rowsStored,
        guardOnlyRows,
        infinities,
        invalidValues,
        fileBytes,
        ranges,
        Math.round((seconds + moreSeconds) * 1000) / 1000.0,
        watermark,
        schemaChanges);
  }
}
