package io.tidemark.transforms.run;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.target.Output;
import io.tidemark.transforms.target.Target;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.StreamSupport;

/** What runs that died leave in an output, apart from the staging that a later commit clears. */
public final class Leftovers {

  private static final Duration ABANDONED_AFTER = Duration.ofDays(7);

  private Leftovers() {}

  /** Deletes the plans of runs that can no longer commit, and long abandoned first loads. */
  public static void clear(Output output) {
    Store store = output.store();
    for (String name : output.targetNames()) {
      Target target = output.target(name);
      if (target.state().entry() == 0) {
        target.stagings(0).stream()
            .filter(folder -> isAbandoned(store, folder))
            .forEach(store::delete);
      }
    }
    for (String runId : output.runIds()) {
      String folder = output.runFolder(runId);
      if (isAbandoned(store, folder) || isOvertaken(output, folder)) {
        store.delete(folder);
      }
    }
  }

  private static boolean isOvertaken(Output output, String folder) {
    JsonNode plan = Json.read(output.store(), folder + "/" + Run.PLAN, JsonNode.class);
    return plan != null
        && StreamSupport.stream(plan.path("targets").spliterator(), false)
            .allMatch(
                target ->
                    output.target(target.path("name").asText()).state().entry()
                        > target.path("expected").asLong())
        && !output.store().exists(folder + "/" + Run.RECORD);
  }

  /** Whether nothing in the folder has been touched for so long that no run will resume it. */
  public static boolean isAbandoned(Store store, String folder) {
    List<Store.Item> items = store.list(folder);
    return !items.isEmpty()
        && items.stream()
            .allMatch(item -> item.modified().isBefore(Instant.now().minus(ABANDONED_AFTER)));
  }
}
