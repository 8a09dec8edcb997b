package io.tidemark.transforms.sink.bigquery.client;

import static java.util.Objects.requireNonNullElse;

import com.google.api.client.googleapis.json.GoogleJsonResponseException;
import com.google.api.client.http.InputStreamContent;
import com.google.api.client.json.gson.GsonFactory;
import com.google.api.services.bigquery.Bigquery;
import com.google.api.services.bigquery.model.GetQueryResultsResponse;
import com.google.api.services.bigquery.model.Job;
import com.google.api.services.bigquery.model.Table;
import com.google.api.services.bigquery.model.TableDataInsertAllRequest;
import com.google.api.services.bigquery.model.TableDataInsertAllResponse;
import com.google.api.services.bigquery.model.TableList;
import com.google.api.services.bigquery.model.TableReference;
import com.google.api.services.bigquery.model.TableRow;
import io.tidemark.options.BigQuerySettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.google.GoogleAccess;
import io.tidemark.transforms.parquet.Concatenation;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** BigQuery's REST calls on one dataset. Each is repeated while its fault may pass. */
public final class BigQueryApi {
  private static final Retry RETRY = Retry.doubling(7, Duration.ofMillis(250));
  private static final int READ_TIMEOUT_MILLIS = 60_000;
  private static final int UPLOAD_CHUNK_BYTES = 16 << 20;
  private static final int NOT_FOUND = 404;
  private static final int DUPLICATE = 409;
  private static final int STALE = 412;
  private static final Map<BigQuerySettings, Facts> DATASETS = new ConcurrentHashMap<>();

  private record Facts(String location, boolean partitionsExpire) {}

  private interface Call<T> {
    T on(Bigquery client) throws IOException;
  }

  public final BigQuerySettings settings;
  private final GoogleAccess access;
  private @Nullable Bigquery client;

  public BigQueryApi(BigQuerySettings settings, GoogleAccess access) {
    this.settings = settings;
    this.access = access;
  }

  private Bigquery client() {
    if (client == null) {
      var authorizing = access.authorizing(settings.endpoint());
      client =
          new Bigquery.Builder(
                  GoogleAccess.transport(),
                  GsonFactory.getDefaultInstance(),
                  request -> authorizing.initialize(request.setReadTimeout(READ_TIMEOUT_MILLIS)))
              .setRootUrl(requireNonNullElse(settings.endpoint(), Bigquery.DEFAULT_ROOT_URL))
              .setApplicationName("Tidemark")
              .build();
    }
    return client;
  }

  /** Returns nothing if the answer has the expected error status. */
  private <T> Optional<T> unless(int expected, Call<T> call) {
    return RETRY.on(
        Set.of(Failure.Kind.TRANSIENT),
        () -> {
          try {
            return Optional.ofNullable(call.on(client()));
          } catch (IOException e) {
            if (GoogleAccess.statusOf(e) == expected) {
              return Optional.empty();
            }
            throw explain(e);
          }
        },
        failure -> {});
  }

  private <T> T call(Call<T> call) {
    return unless(-1, call).orElseThrow();
  }

  private static TidemarkException explain(IOException error) {
    String reason =
        (error instanceof GoogleJsonResponseException reply
                && reply.getDetails() != null
                && reply.getDetails().getErrors() != null)
            ? reply.getDetails().getErrors().stream()
                .map(each -> String.valueOf(each.getReason()))
                .findFirst()
                .orElse("")
            : "";
    Failure failure = Reasons.explain(reason, GoogleAccess.messageOf(error));
    return new TidemarkException(
        GoogleAccess.isTransient(error) ? Failure.Kind.TRANSIENT : failure.kind(),
        GoogleAccess.statusOf(error) == 0
            ? "Cannot reach BigQuery: " + GoogleAccess.messageOf(error) + "."
            : failure.message(),
        error);
  }

  /** Returns the dataset's location, or fails if it does not exist or is not where it should be. */
  public String location() {
    return facts().location();
  }

  public boolean partitionsExpire() {
    return facts().partitionsExpire();
  }

  private Facts facts() {
    return DATASETS.computeIfAbsent(
        settings,
        key -> {
          var dataset =
              unless(
                      NOT_FOUND,
                      client ->
                          client.datasets().get(settings.project(), settings.dataset()).execute())
                  .orElseThrow(
                      () ->
                          new TidemarkException(
                              "The dataset %s does not exist. Check --output, or create it: bq mk --dataset %s:%s"
                                  .formatted(settings, settings.project(), settings.dataset())));
          String location = dataset.getLocation();
          if (!requireNonNullElse(dataset.getDefaultCollation(), "").isEmpty()) {
            throw new TidemarkException(
                "The dataset %s has the default collation %s, under which keys that differ would match. Use one with no default collation."
                    .formatted(settings, dataset.getDefaultCollation()));
          }
          if (settings.location() != null && !settings.location().equalsIgnoreCase(location)) {
            throw new TidemarkException(
                "The dataset %s is in %s, but --datasetLocation is %s."
                    .formatted(settings, location, settings.location()));
          }
          return new Facts(location, dataset.getDefaultPartitionExpirationMs() != null);
        });
  }

  TableReference reference(String table) {
    return new TableReference()
        .setProjectId(settings.project())
        .setDatasetId(settings.dataset())
        .setTableId(table);
  }

  /** Returns a table's name with its project and dataset. */
  public String qualified(String table) {
    return settings + "." + table;
  }

  /** Returns a table's name for SQL. */
  public String sql(String table) {
    return BigQuerySql.quote(qualified(table));
  }

  public @Nullable Table table(String name) {
    return unless(
            NOT_FOUND,
            client -> client.tables().get(settings.project(), settings.dataset(), name).execute())
        .orElse(null);
  }

  /** Creates a table unless one has the name. */
  public void create(String name, Table table) {
    unless(
        DUPLICATE,
        client ->
            client
                .tables()
                .insert(
                    settings.project(),
                    settings.dataset(),
                    table.setTableReference(reference(name)))
                .execute());
  }

  /** Changes the given fields of a table. Returns false if it has changed since it was read. */
  public boolean patch(Table read, Table changes) {
    return unless(
            STALE,
            client -> {
              var patch =
                  client
                      .tables()
                      .patch(
                          settings.project(),
                          settings.dataset(),
                          read.getTableReference().getTableId(),
                          changes);
              patch.getRequestHeaders().setIfMatch(read.getEtag());
              return patch.execute();
            })
        .isPresent();
  }

  public void delete(String table) {
    unless(
        NOT_FOUND,
        client -> client.tables().delete(settings.project(), settings.dataset(), table).execute());
  }

  public List<String> tableNames() {
    return paged(
            token ->
                call(
                    client ->
                        client
                            .tables()
                            .list(settings.project(), settings.dataset())
                            .setMaxResults(1000L)
                            .setPageToken(token)
                            .execute()),
            TableList::getNextPageToken)
        .flatMap(page -> Stream.ofNullable(page.getTables()).flatMap(List::stream))
        .map(table -> table.getTableReference().getTableId())
        .toList();
  }

  /** Reads a small table without a job. It has no rows if it does not exist. */
  public List<TableRow> rows(String table) {
    return paged(
            token ->
                unless(
                    NOT_FOUND,
                    client ->
                        client
                            .tabledata()
                            .list(settings.project(), settings.dataset(), table)
                            .setPageToken(token)
                            .execute()),
            page -> page.map(each -> each.getPageToken()).orElse(null))
        .flatMap(Optional::stream)
        .flatMap(page -> Stream.ofNullable(page.getRows()).flatMap(List::stream))
        .toList();
  }

  /** A short or empty page is not the end; only one without a token is. */
  static <P> Stream<P> paged(
      Function<@Nullable String, P> fetch, Function<P, @Nullable String> nextToken) {
    return Stream.iterate(
            Optional.of(fetch.apply(null)),
            Optional::isPresent,
            page -> page.map(nextToken).map(fetch))
        .map(Optional::orElseThrow);
  }

  /** Streams one row into a table. Its id makes a repeat harmless. */
  void append(String table, String rowId, Map<String, Object> row) {
    TableDataInsertAllRequest request =
        new TableDataInsertAllRequest()
            .setRows(List.of(new TableDataInsertAllRequest.Rows().setInsertId(rowId).setJson(row)));
    TableDataInsertAllResponse reply =
        call(
            client -> {
              try {
                return client
                    .tabledata()
                    .insertAll(settings.project(), settings.dataset(), table, request)
                    .execute();
              } catch (GoogleJsonResponseException e) {
                if (e.getStatusCode() == NOT_FOUND) {
                  // Streaming learns of a new table late.
                  throw new TidemarkException(
                      Failure.Kind.TRANSIENT, explain(e).failure().message(), e);
                }
                throw e;
              }
            });
    if (reply.getInsertErrors() != null && !reply.getInsertErrors().isEmpty()) {
      throw new TidemarkException(
          "BigQuery refused a row of %s: %s".formatted(table, reply.getInsertErrors().get(0)));
    }
  }

  /**
   * Starts a job under its own id. If that id is taken, an earlier try got through, and its job is
   * returned.
   */
  Job start(Job job, @Nullable Concatenation upload) {
    String id = job.getJobReference().getJobId();
    return unless(DUPLICATE, client -> insert(client, job, upload)).orElseGet(() -> job(id));
  }

  private Job insert(Bigquery client, Job job, @Nullable Concatenation upload) throws IOException {
    if (upload == null) {
      return client.jobs().insert(settings.billingProject(), job).execute();
    }
    try (InputStream content = upload.open()) {
      var insert =
          client
              .jobs()
              .insert(
                  settings.billingProject(),
                  job,
                  new InputStreamContent("application/octet-stream", content)
                      .setLength(upload.bytes()));
      insert.getMediaHttpUploader().setChunkSize(UPLOAD_CHUNK_BYTES);
      return insert.setDisableGZipContent(true).execute();
    }
  }

  Job job(String id) {
    return call(
        client ->
            client.jobs().get(settings.billingProject(), id).setLocation(location()).execute());
  }

  void cancel(String id) {
    unless(
        NOT_FOUND,
        client ->
            client.jobs().cancel(settings.billingProject(), id).setLocation(location()).execute());
  }

  /** Returns a page of the result of a query that is done. */
  GetQueryResultsResponse results(String id, @Nullable String token) {
    return call(
        client -> {
          GetQueryResultsResponse page =
              client
                  .jobs()
                  .getQueryResults(settings.billingProject(), id)
                  .setLocation(location())
                  .setFormatOptionsUseInt64Timestamp(true)
                  .setPageToken(token)
                  .execute();
          if (!Boolean.TRUE.equals(page.getJobComplete())) {
            throw new TidemarkException(
                new Failure(
                    Failure.Kind.TRANSIENT, "BigQuery has no result for the job " + id + " yet."));
          }
          return page;
        });
  }
}
