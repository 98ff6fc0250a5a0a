"""Answers from the help articles, and declines when the search looks hard."""

import qpp_search

DECLINED = "I could not find that in the help articles."


class Assistant:
    def __init__(self, client, index, embed, write):
        """`embed` gives a text's vector. `write` answers a question from some passages."""
        self.client = qpp_search.wrap(client, fields=["text"], deadline=2)
        self.index, self.embed, self.write = index, embed, write

    def answer(self, question):
        body = {"query": {"knn": {"vector": {"vector": self.embed(question), "k": 10}}}}
        with qpp_search.context(user_query=question):
            response = self.client.search(index=self.index, body=body)
        # `hard` is None when there is no verdict. That is no reason to turn a user away.
        if qpp_search.prediction(response)["hard"]:
            return DECLINED
        return self.write(
            question, [hit["_source"]["text"] for hit in response["hits"]["hits"][:3]]
        )
