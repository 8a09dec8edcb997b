package io.tidemark.transforms.model;

import io.tidemark.transforms.beam.ExtractGraph;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Stores;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the first cause of each import's failure in the model's folder, because the import's own
 * output may be what is broken.
 */
public record ImportFailures(Stores stores, String folder) implements ExtractGraph.FailureHandler {
  @Override
  public void note(Run run, RuntimeException cause) {
    stores.at(folder).createIfAbsent(run.id(), Json.write(Failure.of(cause)));
  }

  @Nullable Failure of(Run run) {
    return Json.read(stores.at(folder), run.id(), Failure.class);
  }
}
