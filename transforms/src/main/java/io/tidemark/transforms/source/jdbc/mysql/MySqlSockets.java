package io.tidemark.transforms.source.jdbc.mysql;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import javax.net.SocketFactory;

/**
 * Makes the sockets of MariaDB's driver, so that a connection can be aborted by closing them. The
 * driver's own abort first reads from the socket, which never ends while a read is stalled.
 */
public final class MySqlSockets extends SocketFactory {
  /** The driver creates this factory by its name, on the thread that connects. */
  private static final ThreadLocal<List<Socket>> MADE = new ThreadLocal<>();

  static Connection connect(Driver driver, String url, Properties properties) throws SQLException {
    properties.putIfAbsent("socketFactory", MySqlSockets.class.getName());
    List<Socket> sockets = new ArrayList<>();
    MADE.set(sockets);
    try {
      Connection connection = driver.connect(url, properties);
      return sockets.isEmpty() ? connection : abortable(connection, sockets);
    } finally {
      MADE.remove();
    }
  }

  private static Connection abortable(Connection connection, List<Socket> sockets) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          try {
            return method.getName().equals("abort")
                ? close(sockets)
                : method.invoke(connection, arguments);
          } catch (InvocationTargetException e) {
            throw requireNonNull(e.getCause());
          }
        };
    ClassLoader loader = MySqlSockets.class.getClassLoader();
    return (Connection) Proxy.newProxyInstance(loader, new Class<?>[] {Connection.class}, handler);
  }

  private static List<Socket> close(List<Socket> sockets) throws SQLException {
    try {
      for (Socket socket : sockets) {
        socket.close();
      }
      return sockets;
    } catch (IOException e) {
      throw new SQLException(e);
    }
  }

  @Override
  public Socket createSocket() {
    Socket socket = new Socket();
    List<Socket> made = MADE.get();
    if (made != null) {
      made.add(socket);
    }
    return socket;
  }

  @Override
  public Socket createSocket(String host, int port) throws IOException {
    return new Socket(host, port);
  }

  @Override
  public Socket createSocket(InetAddress host, int port) throws IOException {
    return new Socket(host, port);
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort)
      throws IOException {
    return new Socket(host, port, local, localPort);
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort)
      throws IOException {
    return new Socket(host, port, local, localPort);
  }
}
