package io.tidemark.transforms.run;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** One launcher's attempts at a run. Closing frees what the attempts kept in this process. */
public final class Attempts implements Supplier<Run>, AutoCloseable {
  private final Run template;
  private final RunListener listener;
  private final List<String> ids = new ArrayList<>();

  public Attempts(Run template, RunListener listener) {
    this.template = template;
    this.listener = listener;
  }

  /** Returns a run with a new id, which reports its progress in this process to the listener. */
  @Override
  public Run get() {
    Run run = template.again();
    ids.add(run.id());
    run.listenWith(listener);
    return run;
  }

  @Override
  public void close() {
    ids.forEach(LiveRun::remove);
  }
}
