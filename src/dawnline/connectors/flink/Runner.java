import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * What Dawnline runs on a JobManager, which takes only jars. It calls Flink by reflection, so a JDK is enough to
 * compile it and it suits any version. An answer can only leave as an exception.
 */
public class Runner {
    private static final String API = "org.apache.flink.table.api.";

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "run":
                invoke(inserts(), API + "StatementSet", "execute");
                break;
            case "explain":
                Class<?> detail = Class.forName(API + "ExplainDetail");
                Object none = java.lang.reflect.Array.newInstance(detail, 0);
                Class.forName(API + "StatementSet").getMethod("explain", none.getClass()).invoke(inserts(), none);
                throw new Answer("");
            case "savepoint":
                readMetadata(args[1]);
                throw new Answer("");
            case "folder":
                makeFolder(args[1]);
                throw new Answer("");
            case "class":
                Class.forName(args[1], false, Runner.class.getClassLoader()).getMethod("main", String[].class);
                throw new Answer("");
            default:
                throw new Answer(snapshots(args[1]));
        }
    }

    /** All in one set, so that the script is one job or none. */
    private static Object inserts() throws Exception {
        Object settings = Class.forName(API + "EnvironmentSettings").getMethod("inStreamingMode").invoke(null);
        Class<?> type = Class.forName(API + "TableEnvironment");
        Object tables = type.getMethod("create", settings.getClass()).invoke(null, settings);
        Object set = invoke(tables, type.getName(), "createStatementSet");
        try (InputStream script = Runner.class.getResourceAsStream("/dawnline-statements")) {
            for (String statement : new String(script.readAllBytes(), StandardCharsets.UTF_8).split("\0")) {
                try {
                    if (statement.strip().regionMatches(true, 0, "INSERT", 0, 6)) {
                        invoke(set, API + "StatementSet", "addInsertSql", statement);
                    } else {
                        invoke(tables, type.getName(), "executeSql", statement);
                    }
                } catch (Exception cause) {
                    long line = 1 + statement.chars().takeWhile(each -> each == '\n').count();
                    throw new Exception("the statement on line " + line, cause);
                }
            }
        }
        return set;
    }

    /** With the calls that Flink itself makes when it restores a job. */
    private static void readMetadata(String url) throws Exception {
        String state = "org.apache.flink.runtime.state.";
        String storage = state + "filesystem.AbstractFsCheckpointStorageAccess";
        Object location = invoke(null, storage, "resolveCheckpointPointer", url);
        Object handle = invoke(location, state + "CompletedCheckpointStorageLocation", "getMetadataHandle");
        try (InputStream metadata = (InputStream) invoke(handle, state + "StreamStateHandle", "openInputStream")) {
            Class.forName("org.apache.flink.runtime.checkpoint.Checkpoints")
                    .getMethod("loadCheckpointMetadata", DataInputStream.class, ClassLoader.class, String.class)
                    .invoke(null, new DataInputStream(metadata), Runner.class.getClassLoader(), url);
        }
    }

    private static void makeFolder(String url) throws Exception {
        Class<?> paths = Class.forName("org.apache.flink.core.fs.Path");
        Object folder = paths.getConstructor(String.class).newInstance(url);
        Object system = invoke(folder, paths.getName(), "getFileSystem");
        Class<?> systems = Class.forName("org.apache.flink.core.fs.FileSystem");
        if (!(Boolean) systems.getMethod("mkdirs", paths).invoke(system, folder)) {
            throw new IOException("the folder cannot be created");
        }
    }

    /** The time and path of each complete checkpoint and savepoint in a job's folder, or in a folder of such. */
    private static String snapshots(String folder) throws Exception {
        Class<?> paths = Class.forName("org.apache.flink.core.fs.Path");
        Class<?> systems = Class.forName("org.apache.flink.core.fs.FileSystem");
        String status = "org.apache.flink.core.fs.FileStatus";
        Object top = paths.getConstructor(String.class).newInstance(folder);
        Object system = invoke(top, paths.getName(), "getFileSystem");
        if (!(Boolean) systems.getMethod("exists", paths).invoke(system, top)) {
            return "";
        }
        StringBuilder found = new StringBuilder();
        for (Object entry : (Object[]) systems.getMethod("listStatus", paths).invoke(system, top)) {
            Object snapshot = invoke(entry, status, "getPath");
            Object metadata = paths.getConstructor(paths, String.class).newInstance(snapshot, "_metadata");
            if ((Boolean) systems.getMethod("exists", paths).invoke(system, metadata)) {
                Object file = systems.getMethod("getFileStatus", paths).invoke(system, metadata);
                found.append(invoke(file, status, "getModificationTime") + " " + snapshot + "\t");
            } else if (snapshot.toString().matches(".*/[0-9a-f]{32}")) {
                found.append(snapshots(snapshot.toString()));
            }
        }
        return found.toString();
    }

    private static Object invoke(Object on, String type, String method, String... texts) throws Exception {
        Class<?>[] parameters = new Class<?>[texts.length];
        Arrays.fill(parameters, String.class);
        return Class.forName(type).getMethod(method, parameters).invoke(on, (Object[]) texts);
    }

    static class Answer extends Exception {
        Answer(String text) {
            super("dawnline-answer<" + text + ">");
        }
    }
}
