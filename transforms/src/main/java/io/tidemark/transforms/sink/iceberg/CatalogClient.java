package io.tidemark.transforms.sink.iceberg;

import io.tidemark.options.BadOptionException;
import io.tidemark.options.CatalogSettings;
import io.tidemark.transforms.fault.Failure;
import io.tidemark.transforms.fault.Retry;
import io.tidemark.transforms.fault.TidemarkException;
import io.tidemark.transforms.store.SecretFile;
import io.tidemark.transforms.store.Stores;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.ServiceFailureException;
import org.apache.iceberg.exceptions.ServiceUnavailableException;

/** This process's connection to one namespace of a REST, JDBC or Glue catalogue. */
final class CatalogClient {
  /** A JDBC catalogue shows a table only to clients that use the same name for the catalogue. */
  private static final String NAME = "catalog-name";

  private static final String LOCATION = "location";
  private static final Retry WHILE_UNREACHABLE = Retry.doubling(4, Duration.ofMillis(250));

  private record Key(List<String> namespace, Map<String, String> properties) {}

  private static final Map<Key, CatalogClient> OPEN = new ConcurrentHashMap<>();

  final Namespace namespace;
  final Catalog catalog;

  /** The folder in which new tables are placed, and in which runs keep their plans. */
  final String home;

  final CatalogFileIO.Access files = new CatalogFileIO.Access();
  private final Map<String, String> properties;

  static CatalogClient of(CatalogSettings settings, Stores stores) {
    String file = settings.file();
    String fileText =
        file == null ? null : SecretFile.read("catalogPropertiesFile", stores.at(file));
    return OPEN.computeIfAbsent(
        new Key(settings.namespace(), settings.allProperties(fileText)), CatalogClient::new);
  }

  private CatalogClient(Key key) {
    this.namespace = Namespace.of(key.namespace().toArray(String[]::new));
    this.properties = key.properties();
    Map<String, String> given = new HashMap<>(properties);
    given.putAll(files.properties());
    given.putIfAbsent("rest-metrics-reporting-enabled", "false");
    this.catalog =
        ask(
            "open it",
            () ->
                CatalogUtil.buildIcebergCatalog(
                    properties.getOrDefault(NAME, "tidemark"), given, null));
    this.home = findHome();
  }

  private String findHome() {
    String own =
        ask(
                "read the namespace " + namespace,
                () ->
                    namespaces().namespaceExists(namespace)
                        ? Optional.ofNullable(
                            namespaces().loadNamespaceMetadata(namespace).get(LOCATION))
                        : Optional.<String>empty())
            .orElse(null);
    String warehouse = properties.getOrDefault(CatalogProperties.WAREHOUSE_LOCATION, "");
    // A REST catalogue may take a name for its warehouse.
    if (own == null && !warehouse.matches("(/|\\w+:/).*")) {
      throw new BadOptionException(
          "The catalogue has no location for the namespace %s. Create the namespace with one, or add a location as the property warehouse."
              .formatted(namespace));
    }
    return StoreFileIO.normalized(
        own != null
            ? own
            : warehouse.replaceFirst("/$", "") + "/" + String.join("/", namespace.levels()));
  }

  private SupportsNamespaces namespaces() {
    return (SupportsNamespaces) catalog;
  }

  void createNamespaceIfAbsent() {
    ask(
        "create the namespace " + namespace,
        () -> {
          try {
            if (!namespaces().namespaceExists(namespace)) {
              namespaces().createNamespace(namespace, new HashMap<>(Map.of(LOCATION, home)));
            }
          } catch (RuntimeException e) {
            // Another run may have created it meanwhile, which each catalogue reports in its own
            // way.
            if (!namespaces().namespaceExists(namespace)) {
              throw e;
            }
          }
          return namespace;
        });
  }

  List<String> tableNames() {
    return ask(
        "list the tables of " + namespace,
        () ->
            namespaces().namespaceExists(namespace)
                ? catalog.listTables(namespace).stream().map(TableIdentifier::name).toList()
                : List.of());
  }

  /** Makes a call that may be repeated, and repeats it while the catalogue cannot be reached. */
  <T> T ask(String purpose, Supplier<T> call) {
    return WHILE_UNREACHABLE.on(
        e -> e.failure().kind() == Failure.Kind.TRANSIENT,
        () -> {
          try {
            return call.get();
          } catch (RuntimeException e) {
            throw failure(purpose, e);
          }
        });
  }

  /**
   * Describes what the catalogue's client threw. The cause is left out, because its text may quote
   * a secret.
   */
  TidemarkException failure(String purpose, RuntimeException thrown) {
    for (Throwable cause : Failure.causes(thrown).toList()) {
      if (cause instanceof TidemarkException ours) {
        return ours;
      }
    }
    String reason = Failure.innermostLine(thrown);
    for (Map.Entry<String, String> property : properties.entrySet()) {
      if (CatalogSettings.isSecret(property.getKey()) && !property.getValue().isEmpty()) {
        // A credential is ID:SECRET and a header is "Bearer TOKEN", of which a server may quote the
        // end alone.
        reason =
            reason
                .replace(property.getValue(), "***")
                .replace(property.getValue().replaceFirst("^[^: ]*[: ]+(?=.)", ""), "***");
      }
    }
    return new TidemarkException(
        new Failure(
            Failure.causes(thrown).anyMatch(CatalogClient::isPassing)
                ? Failure.Kind.TRANSIENT
                : Failure.Kind.PERMANENT,
            "The Iceberg catalogue failed when Tidemark tried to %s: %s."
                .formatted(purpose, reason)));
  }

  /** The classes 08 and 57 of SQL's states are a lost connection and a server that stops. */
  private static boolean isPassing(Throwable cause) {
    return cause instanceof IOException
        || cause instanceof ServiceFailureException
        || cause instanceof ServiceUnavailableException
        || (cause instanceof SQLException sql
            && String.valueOf(sql.getSQLState()).matches("(08|57).*"));
  }
}
