package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BigQuerySettings;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.Launch;
import io.tidemark.options.model.Join;
import io.tidemark.options.model.Model;
import io.tidemark.options.model.Step;
import io.tidemark.transforms.factory.ConfiguredEndpoints;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.pushdown.DuckDbEngine;
import io.tidemark.transforms.pushdown.PushdownEngine;
import io.tidemark.transforms.run.Purpose;
import io.tidemark.transforms.run.Run;
import io.tidemark.transforms.sink.bigquery.pushdown.BigQueryEngine;
import io.tidemark.transforms.source.Jars;
import io.tidemark.transforms.store.FolderStore;
import io.tidemark.transforms.store.Json;
import io.tidemark.transforms.store.Store;
import io.tidemark.transforms.store.Stores;
import java.io.Serializable;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One run of a model. It travels to every worker.
 *
 * @param home where all runs of models keep their temporary files
 * @param runs by the step's position, for the steps that import or store. Their ids are fixed, so a
 *     step that is repeated commits once
 * @param report where the last step writes the report, if no launcher is there to do it
 */
public record ModelRun(
    String id,
    Model model,
    Launch launch,
    String home,
    Map<Integer, Run> runs,
    Stores stores,
    @Nullable GoogleAccess google,
    @Nullable String report)
    implements Serializable {
  private static final String STARTED = "started.json";
  private static final String REPORT = "report.json";

  private static final Duration EXPIRY = Duration.ofDays(3);

  /** Returns the folder of this run's notes. */
  Store notes() {
    return stores.at(stores.at(home).locate(id));
  }

  public ImportFailures failures() {
    return new ImportFailures(stores, notes().locate("failed"));
  }

  public PushdownEngine.Context context() {
    return new PushdownEngine.Context(id, stores, notes().locate("data"));
  }

  PushdownEngine open(Step.Engine choice) {
    BigQuerySettings dataset = choice.dataset();
    PushdownEngine engine =
        dataset != null
            ? new BigQueryEngine(dataset, requireNonNull(google), id)
            : choice.name().contains(".")
                ? new Jars(choice.jars(), stores)
                    .create("engine", "pluginJars", choice.name(), PushdownEngine.class)
                : new DuckDbEngine();
    engine.open(context());
    return engine;
  }

  /** Returns why a step's join runs on the Beam runner, or null if it does not. */
  public @Nullable String whyOnRunner(Step step) {
    if (!(step.work() instanceof Join join)) {
      return null;
    } else if (step.engine().equals(Step.Engine.BEAM)) {
      return "its engine is beam";
    }
    try (PushdownEngine engine = open(step.engine())) {
      return engine.canJoin(join) ? null : step.engine().name() + " declined it";
    }
  }

  /** Returns the most lanes that any step reads with. */
  public int lanes() {
    return runs.values().stream().mapToInt(run -> run.settings().load().readers()).max().orElse(1);
  }

  public List<String> jars() {
    return Stream.concat(
            runs.values().stream().flatMap(run -> run.settings().extensions().jars().stream()),
            model.steps().stream().flatMap(step -> step.engine().jars().stream()))
        .distinct()
        .toList();
  }

  /** What a launcher that is there when the job runs does before it. */
  public void prepare() {
    requireExclusionsMatch();
    if (stores.at(home) instanceof FolderStore folders) {
      folders.createPrivateFolder(id);
    }
    notes().createIfAbsent(STARTED, new byte[0]);
    runs.forEach(
        (index, run) -> {
          if (model.steps().get(index).work() instanceof Step.Import
              && run.settings().load().plansOnWorker()) {
            run.notes().launch(null);
          }
        });
  }

  /**
   * Fails if an exclusion that is given above the steps matches in none of them, in either mode.
   */
  public void requireExclusionsMatch() {
    SharedExclusions.requireMatches(
        Stream.concat(model.steps().stream(), model.idleSteps().stream())
            .filter(step -> step.work() instanceof Step.Import)
            .map(
                step ->
                    new Run(
                        id,
                        Purpose.PLAN,
                        requireNonNull(step.settings()),
                        stores,
                        new ConfiguredEndpoints(google)))
            .toList());
  }

  /** The first step. It also removes what runs that crashed have left. */
  public Ledger start() {
    if (launch.waits() && !notes().exists(STARTED)) {
      throw new TidemarkException(
          "A worker does not see %s, so the cluster does not share that directory. Give a --tempLocation on hdfs:// or gs://."
              .formatted(home));
    }
    if (!launch.waits()) {
      requireExclusionsMatch();
    }
    String expired = Run.idPrefix(Instant.now().minus(EXPIRY));
    Store all = stores.at(home);
    all.list("").stream()
        .map(Store.Item::name)
        .filter(name -> name.matches("\\d{8}T\\d{6}Z-\\w+") && name.compareTo(expired) < 0)
        .forEach(all::delete);
    Map<Integer, StepOutcome> failed = new HashMap<>();
    forEachEngine(PushdownEngine::onRunStart)
        .forEach(
            (engine, failure) ->
                IntStream.range(0, model.steps().size())
                    .filter(
                        index ->
                            !(model.steps().get(index).work() instanceof Step.Import)
                                && model.steps().get(index).engine().equals(engine))
                    .forEach(
                        index ->
                            failed.put(
                                index,
                                StepOutcome.of(
                                    model.steps().get(index),
                                    StepOutcome.Status.FAILED,
                                    failure.message(),
                                    null,
                                    0,
                                    List.of()))));
    return new Ledger(this, failed, Map.of(), Set.of(), Map.of(), List.of());
  }

  /** The last step. It throws if a step did not succeed, so that the job fails. */
  public ModelReport finish(Ledger ledger) {
    List<StepOutcome> outcomes = List.copyOf(new TreeMap<>(ledger.outcomes()).values());
    notes()
        .createIfAbsent(
            REPORT,
            Json.write(
                new ModelReport(
                    id,
                    outcomes.stream().allMatch(step -> step.status() == StepOutcome.Status.DONE),
                    outcomes)));
    ModelReport result = requireNonNull(storedReport());
    cleanUp(result.succeeded());
    if (report != null) {
      stores.at(report).overwrite("", Json.write(result));
    }
    if (!result.succeeded()) {
      throw new TidemarkException(String.join("\n", result.failures()));
    }
    return result;
  }

  /** Returns what the run did, or null if its last step has not run. */
  public @Nullable ModelReport storedReport() {
    return Json.read(notes(), REPORT, ModelReport.class);
  }

  private void cleanUp(boolean succeeded) {
    try {
      notes().delete("data");
      forEachEngine(engine -> engine.onRunFinish(succeeded));
    } catch (TidemarkException leftToExpire) {
      // It must not hide how the run went.
    }
  }

  /** Removes all that is left, once no step can run again. */
  public void forget() {
    if (storedReport() == null) {
      cleanUp(false);
    }
    runs.values().forEach(Run::forget);
    notes().delete("");
  }

  /** Returns why the hook failed, for the engines where it did. */
  private Map<Step.Engine, Failure> forEachEngine(Consumer<PushdownEngine> hook) {
    Map<Step.Engine, Failure> failures = new HashMap<>();
    model.steps().stream()
        .flatMap(
            step ->
                step.work() instanceof Step.Import
                    ? Stream.ofNullable(step.settings())
                        .map(ExtractSettings::bigQuery)
                        .filter(Objects::nonNull)
                        .map(Step.Engine::in)
                    : Stream.of(step.engine()))
        .distinct()
        .forEach(
            choice -> {
              try (PushdownEngine engine = open(choice)) {
                hook.accept(engine);
              } catch (RuntimeException e) {
                failures.put(choice, Failure.of(e));
              }
            });
    return failures;
  }
}
