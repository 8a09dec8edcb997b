package io.tidemark.testkit;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * The calls of AWS Glue that Iceberg's client makes for a table, on a loopback port. An update must
 * name the table's current version, as in Glue.
 */
public final class GlueStandIn {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static GlueStandIn shared;

  private final Map<String, JsonNode> databases = new HashMap<>();
  private final Map<String, Map<String, ObjectNode>> tables = new HashMap<>();
  private final HttpServer server;

  private GlueStandIn() throws IOException {
    server = Loopback.serve(this::exchange);
  }

  public static synchronized GlueStandIn shared() throws IOException {
    if (shared == null) {
      shared = new GlueStandIn();
    }
    return shared;
  }

  public String uri() {
    return Loopback.uriOf(server);
  }

  /** Returns the location of each table's current metadata file, by the table's name. */
  public synchronized Map<String, String> metadataFiles(String database) {
    Map<String, String> files = new HashMap<>();
    tables
        .getOrDefault(database, Map.of())
        .forEach(
            (name, table) -> files.put(name, table.at("/Parameters/metadata_location").asText()));
    return files;
  }

  private void exchange(HttpExchange exchange) throws IOException {
    String action = exchange.getRequestHeaders().getFirst("X-Amz-Target").replace("AWSGlue.", "");
    JsonNode request = JSON.readTree(exchange.getRequestBody());
    try {
      Loopback.reply(exchange, 200, JSON.writeValueAsBytes(answer(action, request)));
    } catch (IllegalStateException refusal) {
      Loopback.reply(
          exchange,
          400,
          JSON.writeValueAsBytes(
              Map.of("__type", refusal.getMessage(), "Message", action + " was refused")));
    }
  }

  private synchronized Map<String, Object> answer(String action, JsonNode request) {
    String name = request.findPath("Name").asText();
    if (action.equals("CreateDatabase")) {
      require(databases.putIfAbsent(name, request.get("DatabaseInput")) == null, "AlreadyExists");
      tables.put(name, new HashMap<>());
      return Map.of();
    } else if (action.equals("GetDatabase")) {
      return Map.of("Database", found(databases.get(name)));
    }
    String database = request.path("DatabaseName").asText();
    Map<String, ObjectNode> held = found(tables.get(database));
    return switch (action) {
      case "GetTables" -> Map.of("TableList", held.values());
      case "GetTable" -> Map.of("Table", found(held.get(name)));
      case "CreateTable", "UpdateTable" -> {
        ObjectNode table = (ObjectNode) request.get("TableInput");
        ObjectNode earlier = held.get(table.get("Name").asText());
        int version = earlier == null ? -1 : earlier.get("VersionId").asInt();
        require(
            version == request.path("VersionId").asInt(-1),
            action.equals("CreateTable") ? "AlreadyExists" : "ConcurrentModification");
        held.put(
            table.get("Name").asText(),
            table.put("DatabaseName", database).put("VersionId", Integer.toString(version + 1)));
        yield Map.of();
      }
      default -> throw new IllegalStateException("InvalidInputException");
    };
  }

  private static <T> T found(T entity) {
    require(entity != null, "EntityNotFound");
    return entity;
  }

  private static void require(boolean condition, String error) {
    if (!condition) {
      throw new IllegalStateException(error + "Exception");
    }
  }
}
