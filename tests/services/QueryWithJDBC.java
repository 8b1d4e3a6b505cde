import java.math.BigDecimal;
import java.sql.*;
import java.time.*;

/** Reads the database at the URL as a BI tool would, and prints what it finds. */
public class QueryWithJDBC {
    static void print(ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            for (String column : columns) {
                System.out.print(rows.getObject(column) + " ");
            }
            System.out.print("| ");
        }
        System.out.println();
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            DatabaseMetaData catalog = connection.getMetaData();
            print(catalog.getCatalogs(), "TABLE_CAT");
            print(catalog.getSchemas(null, "h%"), "TABLE_SCHEM");
            print(catalog.getTables(null, "public", "%", new String[] {"TABLE", "VIEW"}), "TABLE_NAME", "TABLE_TYPE", "REMARKS");
            print(catalog.getColumns(null, "public", "policy", "%"), "COLUMN_NAME", "TYPE_NAME");
            print(catalog.getColumns("dossier", "public", "policy", "premium"), "COLUMN_SIZE", "DECIMAL_DIGITS");
            print(catalog.getColumns(null, "public", "claim\\_note", "%"), "COLUMN_NAME");
            print(catalog.getPrimaryKeys(null, "public", "policy"), "COLUMN_NAME", "PK_NAME");
            print(catalog.getImportedKeys(null, "public", "claim_note"), "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME");
            print(catalog.getExportedKeys(null, "public", "policy"), "FKTABLE_NAME", "FKCOLUMN_NAME");
            print(catalog.getIndexInfo(null, "public", "policy", false, true), "INDEX_NAME", "COLUMN_NAME");
            catalog.getTypeInfo();
            catalog.getSQLKeywords();
            connection.getSchema();
            connection.getTransactionIsolation();

            // The driver sends Java's time zone on connecting.
            ResultSet counted = connection.createStatement().executeQuery("select count(*), max(seen)::timestamp::text from policy");
            counted.next();
            System.out.println(counted.getMetaData().getColumnName(1) + " " + counted.getString(2) + " " + counted.getLong(1));

            PreparedStatement query = connection.prepareStatement("select * from policy where premium > ? and starts < ? and seen < ? and id = ? and holder <> ? and seen::timestamp = ?");
            // From the fifth run on, the driver keeps the statement and uses binary values.
            for (int run = 0; run < 7; run++) {
                query.setBigDecimal(1, new BigDecimal("10.495"));
                query.setDate(2, Date.valueOf("2025-01-01"));
                query.setObject(3, OffsetDateTime.parse("2024-01-31T10:00:01+02:00"));
                query.setInt(4, 1);
                query.setString(5, "'; --");
                query.setTimestamp(6, Timestamp.valueOf("2024-01-31 17:00:00"));
                ResultSet rows = query.executeQuery();
                rows.next();
                System.out.println(rows.getBigDecimal("premium") + " " + rows.getDate("starts") + " " + rows.getTimestamp("seen").toInstant() + " " + rows.getBoolean("live")
                    + " " + rows.getString("holder") + " " + rows.getMetaData().getColumnTypeName(3));
            }

            connection.setAutoCommit(false);
            connection.setReadOnly(true);
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            Statement paged = connection.createStatement();
            paged.setFetchSize(100);
            long sum = 0;
            for (ResultSet rows = paged.executeQuery("select * from generate_series(0, 999)"); rows.next(); ) {
                sum += rows.getLong(1);
            }
            connection.commit();
            System.out.println(sum);
        }
    }
}
