package io.tidemark.transforms.source.plugin;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.tidemark.transforms.extension.Extractor;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.plan.TablePlan;
import io.tidemark.transforms.schema.SourceColumn;
import io.tidemark.transforms.source.RangeReader;
import io.tidemark.transforms.source.RowCollector;
import io.tidemark.transforms.source.Throttle;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** One call of an extractor. */
final class Extraction implements Extractor.Rows {
  /** Where a dataset's rows go, and which of their values each field takes. */
  private record Feed(RowCollector rows, int width, List<Integer> positions) {}

  private final ExtractorSource source;
  private final List<RangeReader.Request> requests;
  private final Throttle throttle;
  private final Map<String, Feed> feeds = new HashMap<>();
  private final Set<String> declared = new TreeSet<>();

  /** The first error in adding a row. It is kept because the extractor may catch it. */
  private @Nullable RuntimeException fault;

  Extraction(ExtractorSource source, List<RangeReader.Request> requests, Throttle throttle) {
    this.source = source;
    this.requests = requests;
    this.throttle = throttle;
    for (RangeReader.Request request : requests) {
      TablePlan table = request.table();
      List<String> names =
          table.spec().table().columns().stream()
              .filter(column -> !UserCode.isDerived(column))
              .map(SourceColumn::name)
              .toList();
      List<Integer> positions =
          table.fields().stream().map(field -> names.indexOf(field.column())).toList();
      RowCollector rows =
          new RowCollector(table, source.settings().tables().onInvalidValue(), request.sink());
      feeds.put(table.label(), new Feed(rows, names.size(), positions));
    }
  }

  List<RangeReader.Summary> run() {
    Map<String, String> configuration = source.configuration();
    Extractor planning = source.create();
    UserCode.call(planning, () -> planning.datasets(configuration))
        .forEach(dataset -> declared.add(dataset.name()));
    Map<String, String> last = new TreeMap<>();
    requests.forEach(
        request ->
            Optional.ofNullable(request.table().selection().next().watermark())
                .ifPresent(counter -> last.put(request.table().label(), counter)));

    Extractor extractor = source.create();
    Extractor.Result result;
    try {
      result = UserCode.call(extractor, () -> extract(extractor, configuration, last));
    } catch (TidemarkException e) {
      throw requireNonNullElse(fault, e);
    }
    if (fault != null) {
      throw fault;
    }
    result.counters().keySet().forEach(this::requireDeclared);
    return requests.stream().map(request -> finish(request.table().label(), result)).toList();
  }

  private Extractor.Result extract(
      Extractor extractor, Map<String, String> configuration, Map<String, String> last)
      throws Exception {
    try (AutoCloseable connection = extractor::disconnect) {
      extractor.connect(configuration);
      Extractor.Result returned =
          requireNonNull(extractor.extract(last, this), "extract returned null");
      return new Extractor.Result(Map.copyOf(returned.counters()), returned.message());
    }
  }

  private RangeReader.Summary finish(String dataset, Extractor.Result result) {
    RangeReader.Summary read = requireNonNull(feeds.get(dataset)).rows().finish();
    String counter = result.counters().get(dataset);
    return new RangeReader.Summary(
        read.infinities(), read.invalidValues(), read.roundedValues(), counter, result.message());
  }

  @Override
  public synchronized void add(String dataset, @Nullable Object... values) {
    try {
      requireDeclared(dataset);
      // A dataset that the run has refused has no feed.
      Feed feed = feeds.get(dataset);
      if (feed != null && values.length != feed.width()) {
        throw new TidemarkException(
            "The extractor gave %s a row of %s values, but declared %s columns."
                .formatted(dataset, values.length, feed.width()));
      } else if (feed != null) {
        throttle.took(
            feed.rows().add(feed.positions().stream().map(position -> values[position]).toArray()));
      }
    } catch (RuntimeException e) {
      fault = requireNonNullElse(fault, e);
      throw e;
    }
  }

  private void requireDeclared(String dataset) {
    if (!declared.contains(dataset)) {
      throw new TidemarkException(
          "The extractor named the dataset %s, but declared only %s."
              .formatted(dataset, String.join(", ", declared)));
    }
  }
}
