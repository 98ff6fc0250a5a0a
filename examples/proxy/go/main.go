// Indexes a document through the proxy, searches, and prints the difficulty:
//
//	go run . URL INDEX
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"

	"github.com/opensearch-project/opensearch-go/v5"
	"github.com/opensearch-project/opensearch-go/v5/opensearchapi"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go run . URL INDEX")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url, index string) error {
	// By default the client finds the cluster's nodes, and then goes around the proxy.
	client, err := opensearchapi.NewClient(opensearchapi.Config{Client: opensearch.Config{
		Addresses: []string{url}, DiscoverNodesOnStart: new(false), DiscoverNodesInterval: -1,
	}})
	if err != nil {
		return err
	}

	_, err = client.Doc.Index(ctx, opensearchapi.IndexReq{
		Index:  index,
		ID:     "1",
		Body:   strings.NewReader(`{"text": "How to find your tracking number"}`),
		Params: &opensearchapi.IndexParams{Refresh: opensearchapi.RefreshWaitFor},
	})
	if err != nil {
		return err
	}

	response, err := client.Search(ctx, &opensearchapi.SearchReq{
		Indices:    []string{index},
		BodyReader: strings.NewReader(`{"query": {"match": {"text": "tracking number"}}}`),
		Header:     http.Header{"X-Qpp-Query-Id": {"q-17"}},
	})
	if err != nil {
		return err
	}
	fmt.Println(response.Inspect().Response.Header.Get("X-Qpp-Difficulty"))
	return nil
}
