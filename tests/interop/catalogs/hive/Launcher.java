import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.security.TUGIContainingTransport;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves Hive's metastore at the given port of the loopback address. Hive's own main binds every address. */
public class Launcher {
  public static void main(String[] args) throws Exception {
    var settings = MetastoreConf.newMetastoreConf();
    settings.set("metastore.warehouse.dir", Path.of("warehouse").toUri().toString());
    // The jar has no SQL scripts, so the database's tables are made when they are first used.
    settings.set("datanucleus.schema.autoCreateAll", "true");
    settings.set("metastore.schema.verification", "false");
    // The defaults of these two name classes of Hive's query engine.
    settings.set("metastore.expression.proxy",
        "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy");
    settings.set("metastore.task.threads.always", "org.apache.hadoop.hive.metastore.events.EventCleanerTask");
    if (!Files.exists(Path.of("metastore_db"))) {
      TxnDbUtil.prepDb(settings);  // This makes the tables of locks.
    }

    var handler = new HiveMetaStore.HMSHandler("test", settings, false);
    var socket = new TServerSocket(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    var parts = new TThreadPoolServer.Args(socket)
        .processor(new TUGIBasedProcessor<>(RetryingHMSHandler.getProxy(settings, handler, false)))
        .transportFactory(new TUGIContainingTransport.Factory());
    new TThreadPoolServer(parts).serve();
  }
}
