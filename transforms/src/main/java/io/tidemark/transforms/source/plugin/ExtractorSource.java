package io.tidemark.transforms.source.plugin;

import static java.util.Objects.requireNonNull;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.ExtractSettings;
import io.tidemark.options.WriteMode;
import io.tidemark.transforms.extension.Dataset;
import io.tidemark.transforms.extension.Extractor;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.incremental.Snapshot;
import io.tidemark.transforms.plan.Range;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.schema.SourceTable;
import io.tidemark.transforms.schema.TableSpec;
import io.tidemark.transforms.source.Jars;
import io.tidemark.transforms.source.Login;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.Source;
import io.tidemark.transforms.source.SourceSession;
import io.tidemark.transforms.source.Throttle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** A custom extractor, whose datasets are tables of one range each. */
public record ExtractorSource(ExtractSettings settings, Login login, Jars jars) implements Source {
  @Override
  public SourceSession connect(String runId, Consumer<Failure> onLost) {
    return new SourceSession() {
      @Override
      public Discovery discover() {
        Extractor extractor = create();
        List<Dataset> datasets =
            UserCode.call(extractor, () -> List.copyOf(extractor.datasets(configuration())));
        if (datasets.isEmpty()
            || datasets.stream().map(Dataset::name).distinct().count() < datasets.size()) {
          throw new TidemarkException(
              "%s must declare at least one dataset, and each only once."
                  .formatted(extractor.getClass().getName()));
        }
        return new Discovery(datasets.stream().map(ExtractorSource::describe).toList(), Map.of());
      }

      @Override
      public void check(TableSpec spec) {
        if (settings.changes().forceFullLoad()
            && spec.mode() == WriteMode.APPEND
            && spec.key().isEmpty()) {
          throw new BadOptionException(
              "--forceFullLoad would store the rows of %s twice, since it has no key. Use --writeMode=overwrite once."
                  .formatted(spec.table().label()));
        }
      }
    };
  }

  private static SourceTable describe(Dataset dataset) {
    String name = dataset.name();
    List<SourceColumn> columns = new ArrayList<>();
    dataset
        .columns()
        .forEach((column, type) -> columns.add(SourceColumn.computed(column, type).as(column)));
    return new SourceTable.Builder("", name, name, name)
        .identity("dataset " + name)
        .writes(SourceTable.Writes.COUNTED)
        .columns(columns)
        .keys(dataset.key(), dataset.key().isEmpty() ? List.of() : List.of(dataset.key()))
        .build();
  }

  Extractor create() {
    String className = requireNonNull(settings.extensions().extractor());
    return jars.create("extractor", "pluginJars", className, Extractor.class);
  }

  Map<String, String> configuration() {
    Properties properties = login.driverProperties();
    return properties.stringPropertyNames().stream()
        .collect(Collectors.toUnmodifiableMap(name -> name, properties::getProperty));
  }

  @Override
  public RangeReader reader(String runId, Snapshot snapshot, Throttle throttle) {
    return new RangeReader() {
      @Override
      public List<Range> split(int tableIndex, TablePlan table) {
        return List.of(Range.whole(tableIndex, 0, null));
      }

      @Override
      public String describe(TablePlan table, Range range) {
        return settings.extensions().extractor() + ".extract()";
      }

      @Override
      public List<Summary> read(List<Request> requests) {
        return new Extraction(ExtractorSource.this, requests, throttle).run();
      }
    };
  }
}
