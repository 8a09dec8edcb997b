package io.tidemark.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NotAuthorizedException;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;

/**
 * An Iceberg REST catalogue on a loopback port. Iceberg's own server-side handlers validate and
 * apply each request.
 */
public final class RestCatalog {
  public static final String TOKEN = "r3st-t0ken";

  private static final Pattern PATH =
      Pattern.compile("/v1/namespaces(?:/([^/]+)(/tables(?:/([^/]+))?)?)?");
  private static final ObjectMapper JSON =
      new ObjectMapper()
          .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
          .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
  private static RestCatalog shared;

  static {
    RESTSerializers.registerAll(JSON);
  }

  /** The catalogue behind the server, through which a test can act as another engine. */
  public final JdbcCatalog tables = new JdbcCatalog(properties -> new LocalFileIO(), null, true);

  /** Runs once before the next commit is applied. */
  public final AtomicReference<Runnable> beforeCommit = new AtomicReference<>();

  /** If not zero, the next commit is applied and then answered with this status. */
  public final AtomicInteger statusAfterCommit = new AtomicInteger();

  private final HttpServer server;

  private RestCatalog() throws IOException {
    tables.initialize(
        "rest", Map.of("uri", "jdbc:duckdb:", "clients", "1", "warehouse", "/unused"));
    server = Loopback.serve(this::exchange);
  }

  public static synchronized RestCatalog shared() throws IOException {
    if (shared == null) {
      shared = new RestCatalog();
    }
    return shared;
  }

  public String uri() {
    return Loopback.uriOf(server);
  }

  private void exchange(HttpExchange exchange) throws IOException {
    int status = 200;
    Object reply;
    try {
      reply = answer(exchange);
    } catch (RuntimeException e) {
      status = statusOf(e);
      reply =
          ErrorResponse.builder()
              .responseCode(status)
              .withType(e.getClass().getSimpleName())
              .withMessage(e.getMessage())
              .build();
    }
    Loopback.reply(exchange, status, JSON.writeValueAsBytes(reply));
  }

  private int statusOf(RuntimeException e) {
    return switch (e.getClass().getSimpleName()) {
      case "NotAuthorizedException" -> 401;
      case "NoSuchTableException", "NoSuchNamespaceException" -> 404;
      case "AlreadyExistsException", "CommitFailedException" -> 409;
      case "CancellationException" -> statusAfterCommit.getAndSet(0);
      default -> 400;
    };
  }

  private Object answer(HttpExchange exchange) throws IOException {
    String authorization = exchange.getRequestHeaders().getFirst("Authorization");
    if (!("Bearer " + TOKEN).equals(authorization)) {
      throw new NotAuthorizedException("%s is not accepted", authorization);
    }
    Matcher path = PATH.matcher(exchange.getRequestURI().getRawPath());
    if (!path.matches()) {
      return ConfigResponse.builder().build();
    }
    InputStream body = exchange.getRequestBody();
    boolean reads = exchange.getRequestMethod().equals("GET");
    if (path.group(1) == null) {
      return CatalogHandlers.createNamespace(
          tables, JSON.readValue(body, CreateNamespaceRequest.class));
    }
    Namespace namespace = Namespace.of(URLDecoder.decode(path.group(1), UTF_8).split("\u001f", -1));
    if (path.group(2) == null) {
      return CatalogHandlers.loadNamespace(tables, namespace);
    } else if (path.group(3) == null) {
      return reads
          ? CatalogHandlers.listTables(tables, namespace)
          : CatalogHandlers.stageTableCreate(
              tables, namespace, JSON.readValue(body, CreateTableRequest.class));
    }
    TableIdentifier table = TableIdentifier.of(namespace, URLDecoder.decode(path.group(3), UTF_8));
    return reads
        ? CatalogHandlers.loadTable(tables, table, RESTCatalogProperties.SnapshotMode.ALL)
        : commit(table, JSON.readValue(body, UpdateTableRequest.class));
  }

  private Object commit(TableIdentifier table, UpdateTableRequest request) {
    Optional.ofNullable(beforeCommit.getAndSet(null)).ifPresent(Runnable::run);
    Object reply = CatalogHandlers.updateTable(tables, table, request);
    if (statusAfterCommit.get() != 0) {
      throw new CancellationException("The reply was lost");
    }
    return reply;
  }
}
