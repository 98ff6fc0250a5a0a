// Indexes a document through the proxy, searches, and prints the difficulty:
//   mvn --quiet compile exec:java -Dexec.args="URL INDEX"
import module java.base;

import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpHost;
import org.apache.hc.core5.http.HttpResponseInterceptor;
import org.opensearch.client.opensearch.OpenSearchClient;
import org.opensearch.client.opensearch._types.Refresh;
import org.opensearch.client.transport.httpclient5.ApacheHttpClient5Options;
import org.opensearch.client.transport.httpclient5.ApacheHttpClient5TransportBuilder;

public class Search {
  public record Article(String text) {}

  public static void main(String[] args) throws Exception {
    String url = args[0], index = args[1];

    // A typed response drops the block and shows no headers, so keep the header by query id.
    var difficulties = new ConcurrentHashMap<String, String>();
    HttpResponseInterceptor keep = (reply, _, _) -> {
      if (reply.getFirstHeader("X-Qpp-Difficulty") instanceof Header found)
        difficulties.put(reply.getFirstHeader("X-Qpp-Query-Id").getValue(), found.getValue());
    };
    var builder = ApacheHttpClient5TransportBuilder.builder(HttpHost.create(url))
        .setHttpClientConfigCallback(http -> http.addResponseInterceptorLast(keep));

    try (var transport = builder.build()) {
      var client = new OpenSearchClient(transport);
      var article = new Article("How to find your tracking number");
      client.index(i -> i.index(index).id("1").document(article).refresh(Refresh.True));

      var id = ApacheHttpClient5Options.DEFAULT.toBuilder().addHeader("X-Qpp-Query-Id", "q-17");
      client.withTransportOptions(id.build()).search(s -> s.index(index).query(q -> q.match(
          m -> m.field("text").query(v -> v.stringValue("tracking number")))), Article.class);
      IO.println(difficulties.remove("q-17"));
    }
  }
}
