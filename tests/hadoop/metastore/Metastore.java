import java.io.File;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;

/** Starts Hive's metastore. The jars lack the scripts of its schema, and it makes all tables by itself but those for locks. */
public class Metastore {
  public static void main(String[] arguments) throws Throwable {
    if (Boolean.getBoolean("locks") && !new File(System.getProperty("self"), "derby").exists()) {
      TxnDbUtil.prepDb(new HiveConf());
    }
    HiveMetaStore.main(arguments);
  }
}
