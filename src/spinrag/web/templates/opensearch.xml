<?xml version="1.0" encoding="UTF-8"?>
<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
  <ShortName>{{ (name or "spinrag")[:16] }}</ShortName>
  <Description>Search the pages at {{ origin }}</Description>
  <InputEncoding>UTF-8</InputEncoding>
  <Image width="16" height="16" type="image/svg+xml">{{ origin }}/static/icon.svg</Image>
  <Url type="text/html" method="get" template="{{ origin }}/?q={searchTerms}"/>
  <Url type="application/x-suggestions+json" method="get" template="{{ origin }}/opensearch/suggest?q={searchTerms}"/>
  <Url type="application/opensearchdescription+xml" rel="self" template="{{ origin }}/opensearch.xml"/>
</OpenSearchDescription>
