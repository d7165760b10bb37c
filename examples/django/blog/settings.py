"""An ordinary Django REST framework project. Nothing in this folder knows of Freshet."""

import secrets

import dj_database_url

SECRET_KEY: str = secrets.token_hex()
ALLOWED_HOSTS: list[str] = ["127.0.0.1"]
INSTALLED_APPS: list[str] = ["django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "blog"]
ROOT_URLCONF: str = "blog.urls"
DEFAULT_AUTO_FIELD: str = "django.db.models.BigAutoField"
DATABASES: dict[str, object] = {"default": dj_database_url.config()}
REST_FRAMEWORK: dict[str, object] = {
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "PAGE_SIZE": 20,
}
