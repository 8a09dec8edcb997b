package io.tidemark.pipelines;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Passes loopback connections on to a port, and counts what comes back. A stalled connection stays
 * open and passes nothing on, not even that one end has closed it.
 */
final class TcpProxy implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  private final ServerSocket listener = new ServerSocket(0, 50, LOOPBACK);
  private final AtomicLong bytesFromServer = new AtomicLong();
  private final List<Link> links = new ArrayList<>();
  private boolean stallsNew;

  private static final class Link {
    final Socket client;
    final Socket server = new Socket();
    boolean stalled;

    Link(Socket client) {
      this.client = client;
    }

    void close() throws IOException {
      client.close();
      server.close();
    }
  }

  TcpProxy(int serverPort) throws IOException {
    inBackground(
        () -> {
          while (true) {
            Link link = add(listener.accept());
            inBackground(() -> serve(link, serverPort));
          }
        });
  }

  private synchronized Link add(Socket client) {
    Link link = new Link(client);
    link.stalled = stallsNew;
    links.add(link);
    return link;
  }

  private void serve(Link link, int serverPort) throws Exception {
    try {
      awaitFlow(link);
      // Small, so that a stall soon blocks the server's writes.
      link.server.setReceiveBufferSize(64 * 1024);
      link.server.connect(new InetSocketAddress(LOOPBACK, serverPort));
    } catch (IOException serverIsDown) {
      end(link);
      return;
    }
    inBackground(() -> pump(link, link.client, link.server, new AtomicLong()));
    pump(link, link.server, link.client, bytesFromServer);
  }

  private void pump(Link link, Socket from, Socket to, AtomicLong count) throws Exception {
    try {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[8192];
      for (int length = from.getInputStream().read(buffer);
          length >= 0;
          length = from.getInputStream().read(buffer)) {
        awaitFlow(link);
        count.addAndGet(length);
        to.getOutputStream().write(buffer, 0, length);
      }
    } finally {
      end(link);
    }
  }

  private synchronized void awaitFlow(Link link) throws InterruptedException {
    while (link.stalled) {
      wait();
    }
  }

  private synchronized void end(Link link) throws IOException, InterruptedException {
    awaitFlow(link);
    links.remove(link);
    link.close();
  }

  private static void inBackground(DatabaseTest.Action action) {
    Thread thread =
        new Thread(
            () -> {
              try {
                action.run();
              } catch (Exception closed) {
                // Each thread ends when its socket does.
              }
            });
    thread.setDaemon(true);
    thread.start();
  }

  /** Stalls the open connections, and returns their number. New ones pass. */
  synchronized int stallOpen() {
    links.forEach(link -> link.stalled = true);
    return links.size();
  }

  /** Stalls the open connections and all new ones, and returns the number of open ones. */
  synchronized int stallAll() {
    stallsNew = true;
    return stallOpen();
  }

  /** Stalls the connection that the server sees coming from this port, as in client_port. */
  synchronized void stall(int clientPort) {
    Link chosen =
        links.stream()
            .filter(link -> link.server.getLocalPort() == clientPort)
            .findFirst()
            .orElseThrow();
    chosen.stalled = true;
  }

  /** Stalls one of the open connections. Returns false if there is none. */
  synchronized boolean stallOne(Random random) {
    if (!links.isEmpty()) {
      links.get(random.nextInt(links.size())).stalled = true;
    }
    return !links.isEmpty();
  }

  /** Ends every stall. What was held back is delivered. */
  synchronized void resume() {
    stallsNew = false;
    links.forEach(link -> link.stalled = false);
    notifyAll();
  }

  int port() {
    return listener.getLocalPort();
  }

  long bytesFromServer() {
    return bytesFromServer.get();
  }

  @Override
  public synchronized void close() throws IOException {
    listener.close();
    for (Link link : links) {
      link.close();
    }
    resume();
  }
}
