module example/qpp-search

go 1.27

require github.com/opensearch-project/opensearch-go/v5 v5.2.3

require (
	github.com/rs/dnscache v0.0.0-20230804202142-fc85eb664529 // indirect
	golang.org/x/mod v0.43.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
)
