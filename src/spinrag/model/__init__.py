"""What are a URL, a response, a document, a verdict, the options?"""
