from django.db import models


class Author(models.Model):
    name: models.TextField = models.TextField()


class Article(models.Model):
    slug: models.SlugField = models.SlugField(unique=True)
    title: models.TextField = models.TextField()
    author: models.ForeignKey = models.ForeignKey(Author, on_delete=models.CASCADE)
