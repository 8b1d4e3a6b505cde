package org.apache.hadoop.hive.common.auth;

import java.net.InetSocketAddress;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportException;

/** Hive 2.3 has no setting for the address that its metastore listens on, so this stands before the class that opens the socket. */
public class HiveAuthUtils {
  public static TServerSocket getServerSocket(String ignored, int port) throws TTransportException {
    return new TServerSocket(new InetSocketAddress(System.getProperty("host"), port));
  }
}
