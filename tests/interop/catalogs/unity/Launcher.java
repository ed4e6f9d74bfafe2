import com.linecorp.armeria.common.SessionProtocol;
import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServerPort;
import io.unitycatalog.server.UnityCatalogServer;
import io.unitycatalog.server.migrate.SchemaMigrator;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;

/** Serves Unity Catalog at the given port of the loopback address. */
public class Launcher {
  public static void main(String[] args) throws Exception {
    int port = Integer.parseInt(args[0]);
    var database = new Properties();
    database.load(Files.newBufferedReader(Path.of("etc/conf/hibernate.properties")));
    try (var migrator = SchemaMigrator.fromHibernateProperties(database)) {
      migrator.upgradeSchema();
    }
    var catalog = UnityCatalogServer.builder().port(port).build();

    // The server would bind every address and has no setting for that, so its list of ports is replaced.
    var server = (Server) field(catalog, "server").get(catalog);
    var config = field(server.config(), "delegate").get(server.config());
    var loopback = List.of(new ServerPort(new InetSocketAddress("127.0.0.1", port), SessionProtocol.HTTP));
    field(config, "ports").set(config, loopback);
    if (server.config().ports() != loopback) {
      throw new IllegalStateException("The server would listen beyond the loopback address.");
    }
    catalog.start();
    Thread.currentThread().join();
  }

  static Field field(Object owner, String name) throws NoSuchFieldException {
    var field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
