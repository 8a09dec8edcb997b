package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.Locations;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.fault.Background;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.run.RunListener;
import io.tidemark.transforms.run.plan.ResolvedRun;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Lets an import in the middle of a pipeline read one instant. When its turn comes, a worker leaves
 * a note; the launcher then finds its tables, and holds its snapshot until it has committed or, if
 * the model needs more from that instant, until the worker releases it.
 */
public final class SnapshotKeeper implements AutoCloseable {
  private static final String WANTED = "wanted";
  private static final String PLANNED = "planned/";
  private static final String RELEASED = "released/";
  private static final Duration PATIENCE = Duration.ofHours(1);

  private final ModelRun run;
  private final RunListener listener;
  private final List<Thread> threads = new CopyOnWriteArrayList<>();
  private volatile boolean closed;

  public SnapshotKeeper(ModelRun run, RunListener listener) {
    this.run = run;
    this.listener = listener;
    run.runs().values().forEach(each -> each.listenWith(listener));
    start(this::watch);
  }

  /**
   * Returns those of some imports that are to run, once each is planned or refused. It is called on
   * a worker.
   */
  public static List<Integer> admit(List<Integer> imports, Ledger ledger) {
    ModelRun run = ledger.run();
    List<Integer> admitted =
        imports.stream()
            .filter(index -> ledger.reasonToSkip(run.model().steps().get(index)) == null)
            .toList();
    List<Run> kept =
        admitted.stream()
            .map(index -> requireNonNull(run.runs().get(index)))
            .filter(each -> !each.settings().load().plansOnWorker())
            .toList();
    kept.forEach(each -> run.notes().createIfAbsent(WANTED + "/" + each.id(), new byte[0]));
    Instant deadline = Instant.now().plus(PATIENCE);
    for (Run each : kept) {
      while (!mayHavePlanned(run, each) && run.failures().of(each) == null) {
        if (Instant.now().isAfter(deadline)) {
          throw new TidemarkException(
              "The launcher has not planned an import for an hour. If it cannot stay, use"
                  + " --planOn=worker.");
        }
        pause(run);
      }
    }
    return admitted.stream()
        .filter(index -> run.failures().of(requireNonNull(run.runs().get(index))) == null)
        .toList();
  }

  static boolean mayHavePlanned(ModelRun run, Run own) {
    return own.settings().load().plansOnWorker() || run.notes().exists(PLANNED + own.id());
  }

  static void release(ModelRun run, Run own) {
    run.notes().createIfAbsent(RELEASED + own.id(), new byte[0]);
  }

  private static void pause(ModelRun run) {
    Retry.pause(Duration.ofMillis(Locations.isLocal(run.home()) ? 20 : 300));
  }

  private void start(Runnable work) {
    threads.add(Background.start("snapshot", work));
  }

  private void watch() {
    Map<String, Integer> waiting = new HashMap<>();
    run.runs().forEach((step, own) -> waiting.put(own.id(), step));
    while (!closed) {
      try {
        run.notes().list(WANTED).stream()
            .map(note -> waiting.remove(note.name()))
            .filter(Objects::nonNull)
            .forEach(
                step ->
                    start(
                        () ->
                            hold(
                                run.model().steps().get(step),
                                requireNonNull(run.runs().get(step)))));
      } catch (TidemarkException e) {
        listener.retrying(e.failure());
      }
      pause(run);
    }
  }

  private void hold(Step step, Run wanted) {
    try {
      ResolvedRun.retrying(
          () -> wanted,
          listener,
          resolved -> {
            boolean keeps = ImportedTables.mayNeedSource(run.model(), step, resolved.plan());
            if (keeps) {
              resolved.keepSnapshot();
            }
            wanted.notes().launch(resolved.plan());
            run.notes().createIfAbsent(PLANNED + wanted.id(), new byte[0]);
            while (!closed
                && (keeps
                    ? !run.notes().exists(RELEASED + wanted.id())
                    : (wanted.notes().record() == null && run.failures().of(wanted) == null))) {
              pause(run);
            }
            return resolved;
          });
    } catch (RuntimeException e) {
      run.failures().note(wanted, e);
    }
  }

  @Override
  public void close() {
    closed = true;
    try {
      for (Thread thread : threads) {
        thread.join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
