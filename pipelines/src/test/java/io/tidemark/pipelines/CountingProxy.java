package io.tidemark.pipelines;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicLong;

/** Passes loopback connections on to a port, and counts what comes back. */
final class CountingProxy implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final AtomicLong bytesFromServer = new AtomicLong();

  CountingProxy(int serverPort) throws IOException {
    inBackground(
        () -> {
          while (true) {
            Socket client = listener.accept();
            Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort);
            inBackground(() -> pump(client, server, new AtomicLong()));
            inBackground(() -> pump(server, client, bytesFromServer));
          }
        });
  }

  private static void pump(Socket from, Socket to, AtomicLong count) throws IOException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[8192];
      for (int length = from.getInputStream().read(buffer);
          length >= 0;
          length = from.getInputStream().read(buffer)) {
        count.addAndGet(length);
        to.getOutputStream().write(buffer, 0, length);
      }
    }
  }

  private static void inBackground(DatabaseTest.Action action) {
    new Thread(
            () -> {
              try {
                action.run();
              } catch (Exception closed) {
                // Each thread ends when its socket does.
              }
            })
        .start();
  }

  int port() {
    return listener.getLocalPort();
  }

  long bytesFromServer() {
    return bytesFromServer.get();
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}
