package io.tidemark.transforms.format;

import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.sink.SourceState;
import io.tidemark.transforms.store.Json;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The progress of the last run that found nothing to commit to a target. It needs no transaction:
 * it applies only to the commit that it names, and if it is lost, the next run merely looks further
 * back.
 *
 * @param sources by label
 */
public record StoredCheck(int formatVersion, Map<String, Progress> sources)
    implements StoredFormat.Versioned {
  private static final Logger LOG = LoggerFactory.getLogger(StoredCheck.class);

  /** How far a source was found to equal the rows that were committed at a time. */
  record Progress(String committedAt, String checkedAt, StoredChange change) {}

  /** Returns the JSON for some sources' states. */
  public static byte[] write(Map<String, SourceState> states) {
    Map<String, Progress> sources = new TreeMap<>();
    states.forEach(
        (label, state) ->
            sources.put(
                label,
                new Progress(
                    state.committedAt(),
                    state.freshAt(),
                    StoredChange.of(state.change().progress()))));
    return Json.write(new StoredCheck(StoredFormat.VERSION, sources));
  }

  /** Returns committed states with the progress that some JSON adds to them. */
  public static Map<String, SourceState> apply(
      byte @Nullable [] content, String place, Map<String, SourceState> committed) {
    try {
      return content == null
          ? committed
          : StoredFormat.parse(
              content, place, StoredCheck.class, check -> check.applyTo(committed));
    } catch (TidemarkException e) {
      LOG.warn("Ignoring the last check: {}", e.getMessage());
      return committed;
    }
  }

  private Map<String, SourceState> applyTo(Map<String, SourceState> committed) {
    Map<String, SourceState> states = new TreeMap<>(committed);
    sources.forEach(
        (label, progress) ->
            states.computeIfPresent(
                label,
                (same, state) ->
                    (state.committedAt().equals(progress.committedAt)
                            && !state.freshAt().equals(progress.checkedAt))
                        ? state.checked(progress.checkedAt, progress.change.toState())
                        : state));
    return states;
  }
}
