from django.db.models import QuerySet
from rest_framework import routers, serializers, viewsets

from .models import Article


class ArticleSerializer(serializers.ModelSerializer):
    class Meta:
        model: type[Article] = Article
        fields: list[str] = ["id", "slug", "title", "author"]
        depth: int = 1


class ArticleViewSet(viewsets.ModelViewSet):
    queryset: QuerySet[Article] = Article.objects.select_related("author").order_by("id")
    serializer_class: type[ArticleSerializer] = ArticleSerializer
    lookup_field: str = "slug"


router: routers.SimpleRouter = routers.SimpleRouter()
router.register("articles", ArticleViewSet)
urlpatterns: list[object] = router.urls
