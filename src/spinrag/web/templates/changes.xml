<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ urn(folder | string) }}</id>
  <title>Changes in {{ folder.name }}</title>
  <updated>{{ updated }}</updated>
  <author><name>spinrag</name></author>
  <generator version="{{ version }}">spinrag</generator>
  <link rel="self" type="application/atom+xml" href="{{ origin }}{{ feed }}"/>
  <link rel="alternate" type="text/html" href="{{ origin }}/changes"/>
  {% for change in changes %}
  <entry>
    <id>{{ urn(change.id, change.at, change.url) }}</id>
    <title>{{ change.kind | capitalize }}: {{ change.title or change.url | readable }}</title>
    <updated>{{ change.at }}</updated>
    <category term="{{ change.kind }}"/>
    <link rel="alternate" href="{{ change.url | uri if change.url is web_url else origin ~ link('/page', url=change.url) }}"/>
    <content type="xhtml">
      <div xmlns="http://www.w3.org/1999/xhtml">
        <p>{{ change.url }}</p>
        {% if change.detail %}<p>{{ change.detail }}</p>{% endif %}
        {% if change.diff %}
        <p>
          {% for line in marked(change.diff) %}
          {% set tag = "ins" if line.sign == "+" else "del" %}
          {%+ for part, is_changed in line.parts %}{% if is_changed %}<{{ tag }}>{{ part }}</{{ tag }}>{% else %}{{ part }}{% endif %}{% endfor %}<br/>
          {% endfor %}
        </p>
        {% endif %}
      </div>
    </content>
  </entry>
  {% endfor %}
</feed>
