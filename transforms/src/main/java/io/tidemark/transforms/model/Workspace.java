package io.tidemark.transforms.model;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.model.Step;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.pushdown.MemoryTable;
import io.tidemark.transforms.pushdown.PushdownEngine;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** The memory tables of one worker, and its connections to the engines. */
final class Workspace implements AutoCloseable {
  private final ModelRun run;
  private final Map<Step.Engine, PushdownEngine> engines = new HashMap<>();

  /** The tables that outlive this worker. */
  private final Map<String, MemoryTable> kept;

  private final Set<String> cached;
  private final Map<String, List<String>> origins;

  /** The results that so far are only inside an engine. */
  private final Map<String, PushdownEngine> resident = new HashMap<>();

  Workspace(Ledger ledger) {
    this.run = ledger.run();
    this.origins = new HashMap<>(ledger.origins());
    this.kept = new HashMap<>(ledger.tables());
    this.cached = new HashSet<>(ledger.cached());
  }

  PushdownEngine engine(Step.Engine choice) {
    return engines.computeIfAbsent(
        choice.equals(Step.Engine.BEAM) ? Step.Engine.DUCKDB : choice, run::open);
  }

  /** Returns the engine that can read a table without moving it. */
  PushdownEngine engineOf(MemoryTable table) {
    return engine(
        table instanceof MemoryTable.InEngine there ? there.engine() : Step.Engine.DUCKDB);
  }

  boolean has(String name) {
    return kept.containsKey(name) || resident.containsKey(name);
  }

  void remove(String name) {
    kept.remove(name);
    resident.remove(name);
    engines.values().forEach(engine -> engine.cleanup(name));
  }

  /** Frees a name for an import. If imports to several targets give the name, reading it fails. */
  void noteImport(String name, String location) {
    remove(name);
    Set<String> locations = new LinkedHashSet<>(origins.getOrDefault(name, List.of()));
    locations.add(location);
    origins.put(name, List.copyOf(locations));
  }

  void put(String name, MemoryTable table, boolean isCached) {
    remove(name);
    kept.put(name, table);
    if (isCached) {
      cached.add(name);
    }
  }

  /** Notes a result that an engine has just made. */
  void putResident(String name, PushdownEngine engine) {
    kept.remove(name);
    engines.values().stream()
        .filter(other -> !other.equals(engine))
        .forEach(other -> other.cleanup(name));
    resident.put(name, engine);
  }

  /** Pushes the named memory tables to an engine. Other names are left to the engine. */
  void provide(PushdownEngine engine, Set<String> names) {
    for (String name : names) {
      requireOneOrigin(name);
      if (has(name) && !engine.exists(name)) {
        MemoryTable table = keep(name);
        engine.push(name, engine.takes(table) ? table : files(name), cached.contains(name));
      }
    }
  }

  private MemoryTable keep(String name) {
    if (!has(name)) {
      throw new TidemarkException("No earlier step gave the memory table %s.".formatted(name));
    }
    return kept.computeIfAbsent(name, each -> requireNonNull(resident.get(each)).keep(each));
  }

  private void requireOneOrigin(String name) {
    List<String> places = origins.getOrDefault(name, List.of());
    if (places.size() > 1) {
      throw new TidemarkException(
          "%s could be %s. Rename one with memoryTable."
              .formatted(name, String.join(" or ", places)));
    }
  }

  /** Notes that a step's result has taken a name. */
  void noteResult(String name) {
    origins.remove(name);
  }

  MemoryTable.Files files(String name) {
    requireOneOrigin(name);
    MemoryTable table = keep(name);
    if (table instanceof MemoryTable.Files files) {
      return files;
    }
    PushdownEngine engine = engineOf(table);
    provide(engine, Set.of(name));
    return engine.pull(name);
  }

  /** Returns a ledger that names every memory table, but saves the rows of only the wanted ones. */
  Ledger ledger(Map<Integer, StepOutcome> outcomes, Predicate<String> wanted) {
    Map<String, MemoryTable> tables = new HashMap<>(kept);
    MemoryTable empty = new MemoryTable.Files(List.of(), List.of());
    resident.keySet().forEach(name -> tables.put(name, wanted.test(name) ? keep(name) : empty));
    return new Ledger(
        run, Map.copyOf(outcomes), tables, Set.copyOf(cached), Map.copyOf(origins), List.of());
  }

  @Override
  public void close() {
    engines.values().forEach(PushdownEngine::close);
  }
}
