<?xml version="1.0" encoding="UTF-8"?>
<!-- The locations are root-relative because this site is served on whichever port is free. -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>/</loc></url>
  <url><loc>/silk.html</loc></url>
  <url><loc>/orb-weavers.html</loc></url>
  <url><loc>/trapdoor-spiders.html</loc></url>
</urlset>
